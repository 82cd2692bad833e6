//! ALIYUN::ROS::Assert. Its schema names the operations; how each treats mixed types is assumed.

use ros_model::spec::Assertion;
use serde_json::Value;

use super::fields::Fields;
use crate::convert::{boolean, equal, number, pasted};

impl Fields<'_> {
    pub(super) fn assertion(&self) -> Assertion {
        self.require(&["Values"]);
        let values = self.get("Values").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let operation = self.text("Operation").unwrap_or_else(|| "Equal".into());
        let holds = holds(&operation, values);
        if holds.is_none() {
            self.refuse("Values", format!("do not fit the Operation {operation}"));
        }
        let cause = || {
            self.text("ErrorMessage")
                .unwrap_or_else(|| format!("the Values do not pass {operation}"))
        };
        Assertion {
            failure: (holds == Some(false)).then(cause),
            aborts: self.get("AbortCreation").is_none() || self.flag("AbortCreation"),
            is_guessed: false,
        }
    }
}

fn holds(operation: &str, values: &[Value]) -> Option<bool> {
    let truth = |value: &Value| boolean(value).unwrap_or(!pasted(value).is_empty());
    let order = |a: &Value, b: &Value| match number(a).zip(number(b)) {
        Some((a, b)) => a.as_f64().partial_cmp(&b.as_f64()),
        None => Some(pasted(a).cmp(&pasted(b))),
    };
    let contains = |whole: &Value, part: &Value| match whole {
        Value::Array(items) => items.iter().any(|item| equal(item, part)),
        Value::Object(map) => map.contains_key(&pasted(part)),
        _ => pasted(whole).contains(&pasted(part)),
    };
    Some(match (operation, values) {
        ("Equal", [_, _] | [_, _, _]) => values.windows(2).all(|pair| equal(&pair[0], &pair[1])),
        ("NotEqual", [_, _] | [_, _, _]) => {
            values.windows(2).all(|pair| !equal(&pair[0], &pair[1]))
        }
        ("Greater", [a, b]) => order(a, b)?.is_gt(),
        ("GreaterOrEqual", [a, b]) => order(a, b)?.is_ge(),
        ("Less", [a, b]) => order(a, b)?.is_lt(),
        ("LessOrEqual", [a, b]) => order(a, b)?.is_le(),
        ("Contain", [a, b]) => contains(a, b),
        ("NotContain", [a, b]) => !contains(a, b),
        ("And", [a, b]) => truth(a) && truth(b),
        ("Or", [a, b]) => truth(a) || truth(b),
        ("Not", [a]) => !truth(a),
        _ => return None,
    })
}
