//! The functions that there are.

/// Each function, and what it takes.
const FUNCTIONS: &[(&str, &str)] = &[
    ("Add", "two or more numbers, lists or maps"),
    ("And", "a list of conditions"),
    ("Any", "a list"),
    ("Avg", "[digits, list of numbers]"),
    ("Base64", "text"),
    ("Base64Decode", "text"),
    ("Base64Encode", "text"),
    ("Calculate", "[expression, digits] and perhaps a list of numbers"),
    ("Cidr", "[IPv4 block, count from 1 to 256, host bits]"),
    ("Contains", "[list, value]"),
    ("EachMemberIn", "[list, list]"),
    ("Equals", "[value, value]"),
    ("FindInMap", "[mapping, key, key]"),
    ("FormatTime", "[format, time zone]"),
    ("GetAZs", "a region"),
    ("GetAtt", "[resource, attribute]"),
    ("GetJsonValue", "[key, JSON object]"),
    ("GetStackOutput", "[stack, output] and perhaps a region"),
    ("If", "[condition, value, value]"),
    ("Indent", "[text, level from 0 to 20] and perhaps a width from 0 to 4"),
    ("Index", "[value, list]"),
    ("Join", "[separator, list]"),
    ("Jq", "[First or All, script, JSON]"),
    ("Length", "text, a list or a map"),
    ("ListMerge", "a list of lists"),
    ("MarketplaceImage", "a product code"),
    ("MatchPattern", "[pattern, text]"),
    ("Max", "a list of numbers"),
    ("MemberListToMap", "[key name, value name, list]"),
    ("MergeMap", "a list of maps"),
    ("MergeMapToList", "a list of maps of lists"),
    ("Min", "a list of numbers"),
    ("Not", "one condition"),
    ("Or", "a list of conditions"),
    ("Replace", "[map, text]"),
    ("ResourceFacade", "a name"),
    ("Select", "[index, key or slice, list or map] and perhaps a default"),
    ("SelectMapList", "[key, list of maps]"),
    ("Split", "[separator that is not empty, text]"),
    ("Str", "a value"),
    ("Sub", "text, or [text, map]"),
    ("TransformNamespace", "a list"),
];

fn find(name: &str) -> Option<&'static str> {
    let name = name.strip_prefix("Fn::")?;
    FUNCTIONS.iter().find(|(known, _)| *known == name).map(|(_, usage)| *usage)
}

/// The function that `name` is a misspelling of.
pub(crate) fn meant_function(name: &str) -> Option<String> {
    if is_function(name) || !name.to_lowercase().starts_with("fn:") {
        return None;
    }
    let names: Vec<_> = FUNCTIONS.iter().map(|(known, _)| format!("Fn::{known}")).collect();
    ros_model::spelling::closest(name, names.iter().map(String::as_str)).map(str::to_owned)
}

pub(crate) fn is_function(name: &str) -> bool {
    name == "Ref" || find(name).is_some()
}

pub(crate) fn usage(name: &str) -> &'static str {
    find(name).unwrap_or("a name")
}
