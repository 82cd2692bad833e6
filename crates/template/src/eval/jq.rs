//! `Fn::Jq`, run by jaq within limits on steps, memory and depth.
//!
//! jaq has no budget of its own. It does fetch its table of terms at every step, which is where
//! steps are counted; and the script is rewritten so that each value that it builds is weighed.
//! Past a limit the run is abandoned by unwinding, which a `try` in the script cannot catch.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::{mem, thread};

use jaq_core::data::HasLut;
use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Def, Pattern, Term};
use jaq_core::load::{Arena, File, Loader};
use jaq_core::native::{bome, run as native, v};
use jaq_core::ops::Math;
use jaq_core::path::Part;
use jaq_core::{Compiler, Ctx, DataT, Lut, Vars};
use jaq_json::Val;
use serde_json::Value;

/// What a run counts for against an evaluation's limit, so that there cannot be very many.
pub(super) const COST_BYTES: usize = 128 << 10;
const MAX_SCRIPT_BYTES: usize = 4096;
const MAX_STEPS: usize = 200_000;
const MAX_BUILT_BYTES: usize = 16 << 20;
const MAX_VALUE_DEPTH: usize = 100;
const MAX_DIGITS: usize = 400;
const MAX_STACK_BYTES: usize = 16 << 20;

/// These read or write the world outside, which ROS does not allow either.
const IMPURE: &[&str] = &[
    "$ENV",
    "env",
    "now",
    "input",
    "inputs",
    "debug",
    "stderr",
    "halt",
    "halt_error",
    "localtime",
    "strflocaltime",
    "debug_empty",
    "stderr_empty",
];

static PRELUDE: LazyLock<Vec<Def>> = LazyLock::new(|| {
    let mut all: Vec<_> = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).collect();
    all.iter_mut().for_each(|def| meter(&mut def.body, &mut Vec::new()));
    all
});

/// The script's first result, or a list of `all` of them.
pub(super) fn run(script: &str, input: &Value, all: bool) -> Result<Value, String> {
    if script.len() > MAX_SCRIPT_BYTES {
        return Err(format!("has a script over the limit of {MAX_SCRIPT_BYTES} bytes"));
    }
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(4 * MAX_STACK_BYTES);
        let running = thread.spawn_scoped(scope, || execute(script, input, all));
        running.map_err(|error| format!("cannot start: {error}"))?.join().unwrap_or_else(|_| {
            let built = MAX_BUILT_BYTES >> 20;
            Err(format!("ran past its limits of {MAX_STEPS} steps and {built} MiB of values"))
        })
    })
}

fn execute(script: &str, input: &Value, all: bool) -> Result<Value, String> {
    let unreadable = || format!("cannot read the script {script:?}");
    let mut body = jaq_core::load::parse(script, |parser| parser.term()).ok_or_else(unreadable)?;
    let mut names = Vec::new();
    meter(&mut body, &mut names);
    if let Some(name) = names.iter().find(|name| IMPURE.contains(name)) {
        return Err(format!("may not use {name}"));
    }
    let arena = Arena::default();
    let main = Def { name: "_main", args: Vec::new(), body };
    let prelude: Vec<Def<&str>> = PRELUDE.clone();
    let loader = Loader::new(prelude.into_iter().chain([main]));
    let modules =
        loader.load(&arena, File { code: "_main", path: () }).map_err(|_| unreadable())?;
    let own = [
        native::<Metered>(("_weigh", v(0), |(context, value)| {
            context.data().budget.weigh(&value, 0);
            bome(Ok(value))
        })),
        native::<Metered>(("_times", v(2), |(mut context, _)| {
            let (b, a) = (context.pop_var(), context.pop_var());
            context.data().budget.afford_product(&a, &b);
            bome(a * b)
        })),
    ];
    let natives = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()).chain(own);
    let filter = Compiler::default().with_funs(natives).compile(modules).map_err(|errors| {
        let names: Vec<_> = errors.iter().flat_map(|(_, all)| all).map(|(name, _)| *name).collect();
        format!("does not know {}", names.join(", "))
    })?;

    let input = jaq_json::read::parse_single(input.to_string().as_bytes());
    let input = input.map_err(|error| format!("cannot read its input: {error}"))?;
    let budget = Budget::default();
    let context = Ctx::<Metered>::new(Meter { lut: &filter.lut, budget: &budget }, Vars::new([]));
    let mut results = filter.id.run((context, input)).map(|result| match result {
        Ok(value) => {
            budget.weigh(&value, 0);
            serde_json::from_str(&value.to_string())
                .map_err(|_| "gave a value that is not JSON".into())
        }
        Err(exception) => {
            Err(exception.get_err().map_or("stopped".into(), |e| format!("failed: {e}")))
        }
    });
    if all { results.collect() } else { results.next().unwrap_or(Ok(Value::Null)) }
}

struct Metered;

impl DataT for Metered {
    type V<'a> = Val;
    type Data<'a> = Meter<'a>;
}

#[derive(Clone)]
struct Meter<'a> {
    lut: &'a Lut<Metered>,
    budget: &'a Budget,
}

impl<'a> HasLut<'a, Metered> for Meter<'a> {
    fn lut(&self) -> &'a Lut<Metered> {
        self.budget.step();
        self.lut
    }
}

#[derive(Default)]
struct Budget {
    steps: Cell<usize>,
    bytes: Cell<usize>,
}

fn require(within_limit: bool) {
    if !within_limit {
        resume_unwind(Box::new(()));
    }
}

impl Budget {
    fn step(&self) {
        self.steps.set(self.steps.get() + 1);
        // The budget lies near the bottom of the thread's stack, and this local at its top.
        let here = 0_u8;
        let stack = (&raw const here).addr().abs_diff((&raw const *self).addr());
        require(self.steps.get() <= MAX_STEPS && stack <= MAX_STACK_BYTES);
    }

    fn weigh(&self, value: &Val, depth: usize) {
        self.bytes.set(self.bytes.get() + 16);
        require(self.bytes.get() <= MAX_BUILT_BYTES && depth <= MAX_VALUE_DEPTH);
        match value {
            Val::TStr(text) | Val::BStr(text) => self.bytes.set(self.bytes.get() + text.len()),
            Val::Num(number) => require(number.to_string().len() <= MAX_DIGITS),
            Val::Arr(items) => items.iter().for_each(|item| self.weigh(item, depth + 1)),
            Val::Obj(map) => {
                map.iter().flat_map(|(k, v)| [k, v]).for_each(|item| self.weigh(item, depth + 1));
            }
            _ => {}
        }
    }

    /// Text times a number repeats it, so the result's size must be known beforehand.
    fn afford_product(&self, a: &Val, b: &Val) {
        if let (Val::TStr(text) | Val::BStr(text), Val::Num(times))
        | (Val::Num(times), Val::TStr(text) | Val::BStr(text)) = (a, b)
        {
            let times = times.to_string().parse().unwrap_or(f64::MAX);
            require(times * text.len() as f64 <= MAX_BUILT_BYTES as f64);
        }
    }
}

/// Pipes each term that can build a larger value into `_weigh`, and notes the names used.
fn meter<'s>(term: &mut Term<&'s str>, names: &mut Vec<&'s str>) {
    children(term).into_iter().for_each(|child| meter(child, names));
    let pipe = |l, pattern, r| Term::BinOp(Box::new(l), BinaryOp::Pipe(pattern), Box::new(r));
    if let Term::Call(name, _) | Term::Var(name) = term {
        names.push(name);
    }
    let builder = match mem::take(term) {
        Term::BinOp(a, BinaryOp::Math(Math::Mul), b) => Term::Call("_times", vec![*a, *b]),
        Term::BinOp(path, BinaryOp::UpdateMath(operator), by) => {
            let by_var = Box::new(Term::Var("$_by"));
            let mut each = Term::BinOp(Box::new(Term::Id), BinaryOp::Math(operator), by_var);
            meter(&mut each, names);
            pipe(
                *by,
                Some(Pattern::Var("$_by")),
                Term::BinOp(path, BinaryOp::Update, Box::new(each)),
            )
        }
        Term::Call(name, arguments)
            if name.starts_with('@') || ["tojson", "range"].contains(&name) =>
        {
            Term::Call(name, arguments)
        }
        builder @ (Term::BinOp(_, BinaryOp::Math(_) | BinaryOp::Assign | BinaryOp::Update, _)
        | Term::Str(..)
        | Term::Arr(_)
        | Term::Obj(_)) => builder,
        other => return *term = other,
    };
    *term = pipe(builder, None, Term::Call("_weigh", Vec::new()));
}

fn children<'t, 's>(term: &'t mut Term<&'s str>) -> Vec<&'t mut Term<&'s str>> {
    fn keys<'t, 's>(pattern: &'t mut Pattern<&'s str>) -> Vec<&'t mut Term<&'s str>> {
        match pattern {
            Pattern::Var(_) => Vec::new(),
            Pattern::Arr(items) => items.iter_mut().flat_map(keys).collect(),
            Pattern::Obj(entries) => entries
                .iter_mut()
                .flat_map(|(key, inner)| keys(inner).into_iter().chain([key]))
                .collect(),
        }
    }
    match term {
        Term::Str(_, parts) => (parts.iter_mut())
            .filter_map(|part| if let StrPart::Term(term) = part { Some(term) } else { None })
            .collect(),
        Term::Arr(Some(inner)) | Term::Neg(inner) | Term::Label(_, inner) => vec![inner],
        Term::Obj(entries) => {
            entries.iter_mut().flat_map(|(key, value)| value.iter_mut().chain([key])).collect()
        }
        Term::BinOp(a, BinaryOp::Pipe(Some(pattern)), b) => {
            keys(pattern).into_iter().chain([&mut **a, b]).collect()
        }
        Term::BinOp(a, _, b) => vec![a, b],
        Term::Fold(_, items, pattern, rest) => {
            keys(pattern).into_iter().chain(rest).chain([&mut **items]).collect()
        }
        Term::TryCatch(body, catch) => catch.iter_mut().chain([body]).map(|t| &mut **t).collect(),
        Term::IfThenElse(arms, otherwise) => {
            arms.iter_mut().flat_map(|(a, b)| [a, b]).chain(otherwise.as_deref_mut()).collect()
        }
        Term::Def(defs, rest) => {
            defs.iter_mut().map(|d| &mut d.body).chain([&mut **rest]).collect()
        }
        Term::Call(_, arguments) => arguments.iter_mut().collect(),
        Term::Path(root, path) => {
            let parts = path.0.iter_mut().flat_map(|(part, _)| match part {
                Part::Index(index) => [Some(index), None],
                Part::Range(from, to) => [from.as_mut(), to.as_mut()],
            });
            parts.flatten().chain([&mut **root]).collect()
        }
        _ => Vec::new(),
    }
}
