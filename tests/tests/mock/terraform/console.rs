//! Our evaluator against `tofu console`, over generated expressions. `ROS_MUTANTS` sets how many.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use ros_e2e::{Finished, command, skipped};
use serde_json::Value;

/// All of these agree. Among more, a few meet a difference that docs/terraform.md lists.
const SAMPLE: usize = 2000;

/// The forms of each kind of value. A capital after `@` stands for an expression of that kind.
const GRAMMAR: [(char, &[&str]); 6] = [
    (
        'S',
        &[
            r#""a""#,
            r#""""#,
            r#""Ab c-d_e""#,
            r#""12""#,
            r#""true""#,
            r#"" x\ty\n""#,
            r#""é<\u00df>&\"\\""#,
            r#""a,b,,c""#,
            r#""$${x} %%{y} $$ %%""#,
            r#""${@A}""#,
            r#""<${@A}|${@S}>""#,
            r#"" a ${~ @S ~} b ""#,
            r#""%{if @B}y%{else}${@N}%{endif}""#,
            r#""%{for i, v in @L}${i}=${v};%{endfor}""#,
            "(<<-E\n    a ${@S}\n  \n      b\\n\n\n   c\n  E\n)",
            "(<<E\n  a\n${@N}\n  E\n)",
            "(<<-E\n  a\n${@S}\n  E\n)",
            "(<<-E\n  %{for v in @L ~}\n  - ${v}\n  %{~ endfor}\n   %{~ if @B ~}\n\n  z\n  %{endif ~}\n  E\n)",
            "(@B ? @S : @S)",
            "(@B ? @N : @S)",
            "upper(@S)",
            "lower(@S)",
            "title(@S)",
            "trimspace(@S)",
            "chomp(@S)",
            "strrev(@S)",
            "trim(@S, @S)",
            "trimprefix(@S, @S)",
            "trimsuffix(@S, @S)",
            "substr(@S, @I, @I)",
            "replace(@S, @S, @S)",
            "indent(2, @S)",
            "join(@S, @L)",
            "basename(@S)",
            r#"replace(@S, "/(\\w)(?P<n>.)/", "$${n}$1")"#,
            r#"regex("[\\w-.&&]+", @S)"#,
            r#"format("%s-%d", @S, @I)"#,
            r#"format("%5s|%-4v|%03d|%+d|%x", @S, @A, @I, @I, @I)"#,
            r#"format("%.2f %q %t %[1]v %%", @N, @S, @B)"#,
            r#"format("%v %#v", @L, @M)"#,
            "base64encode(@S)",
            "base64decode(base64encode(@S))",
            "base64decode(@S)",
            "jsonencode(@A)",
            "urlencode(@S)",
            "md5(@S)",
            "sha1(@S)",
            "sha256(@S)",
            "yamlencode({a = @S, b = [@N, {c = @B}], d = {e = [], f = null}})",
            "tostring(@A)",
            "coalesce(@S, @S)",
            r#"lookup(@M, @S, "none")"#,
            "try(@S, @S)",
            r#"cidrhost("10.1.2.0/24", @I)"#,
            r#"cidrsubnet("10.0.0.0/16", abs(@I), abs(@I))"#,
            r#"cidrnetmask("10.0.0.0/${@I}")"#,
            r#"timeadd("2024-02-28T23:00:00+08:00", "${@I}h30m")"#,
            r#"formatdate("YYYY-MM-DD'T'hh:mm Z EEE MMM D H aa ZZZ", "2024-03-05T17:04:09Z")"#,
        ],
    ),
    (
        'I',
        &[
            "0",
            "1",
            "2",
            "3",
            "-1",
            "-2",
            "8",
            "length(@L)",
            "length(@S)",
            "length(@M)",
            "floor(@N)",
            "ceil(@N)",
            "index(@L, @S)",
            r#"parseint("ff", 16)"#,
        ],
    ),
    (
        'N',
        &[
            "0",
            "1.5",
            "10",
            "-0.25",
            "1e3",
            "@I",
            "@I",
            "@N + @N",
            "@N - @N * @N",
            "(@N) / 4",
            "@I % 3",
            "-(abs(@N) + 1)",
            "@S + 1",
            "max(@N, @N)",
            "min([@N, @N]...)",
            "abs(@N)",
            "signum(@I)",
            "pow(@I, 2)",
            "sum([@N, @I])",
            "tonumber(@S)",
            "(@B ? @N : @N)",
        ],
    ),
    (
        'B',
        &[
            "true",
            "false",
            "true",
            "false",
            "!@B",
            "@B && @B",
            "@B || @B && @B",
            "(@N < @N)",
            "(@N >= @N)",
            "(@A == @A)",
            "(@S != @S)",
            "(@L == [])",
            "contains(@L, @A)",
            "can(@A)",
            "startswith(@S, @S)",
            "endswith(@S, @S)",
            "strcontains(@S, @S)",
            "alltrue([@B, @B])",
            "anytrue([@B, @B])",
            "tobool(@S)",
            r#"can(regex("^[a-z]+\\d{0,2}$", @S))"#,
            r#"can(regex("(?=a)", @S))"#,
        ],
    ),
    (
        'L',
        &[
            "[]",
            r#"["b", "a", "b"]"#,
            r#"["a"]"#,
            "[3, 1, 10]",
            "[@S, @S]",
            "[@N, @S]",
            "split(@S, @S)",
            "range(@I)",
            "range(@I, @I, @I)",
            "concat(@L, @L)",
            "distinct(@L)",
            "compact(@L)",
            "flatten([@L, [@L]])",
            "reverse(@L)",
            "sort(@L)",
            "slice(@L, @I, @I)",
            "toset(@L)",
            "tolist(@L)",
            "keys(@M)",
            "values(@M)",
            "coalescelist(@L, @L)",
            "setunion(@L, @L)",
            "setsubtract(@L, @L)",
            "setintersection(@L, @L)",
            "[for v in @L : v if @B]",
            "[for k, v in @M : k]",
            r#"formatlist("%s=%v", @L, @S)"#,
            r#"regexall("[a-c]", @S)"#,
            r#"regex("(a)(x)?", @S)"#,
            "[@M, @M][*].a",
            "[{a = @L}].*.a[0]",
            "(@S)[*]",
        ],
    ),
    (
        'M',
        &[
            "{}",
            r#"{b = "x", a = "y"}"#,
            "{a = @S, (@S) = @S}",
            "{a = @N, b = @S}",
            "merge(@M, @M)",
            "tomap(@M)",
            "zipmap(@L, @L)",
            "{for v in @L : v => @S}",
            "{for k, v in @M : upper(k) => v if @B}",
            "jsondecode(jsonencode(@M))",
            r#"yamldecode("a: 1\nb: x")"#,
            r#"regex("(?P<a>.)", @S)"#,
        ],
    ),
];
/// What gives a value of any kind.
const ANY: [&str; 14] = [
    "@S",
    "@N",
    "@B",
    "@L",
    "@M",
    "null",
    "@L[@I]",
    "@L.0",
    "@M.a",
    "@M[@S]",
    "element(@L, @I)",
    "one(@L)",
    "chunklist(@L, @I)",
    "{for v in @L : v => 1...}",
];

fn generate(kind: char, depth: usize, rng: &mut Rng) -> String {
    let forms = GRAMMAR.iter().find(|it| it.0 == kind).map_or(&ANY[..], |it| it.1);
    let is_allowed =
        |form: &&&str| depth > 0 || !form.contains('@') || kind == 'A' && form.len() == 2;
    let form = rng.choice(Vec::from_iter(forms.iter().filter(is_allowed))).unwrap();
    let mut parts = form.split('@');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let inner =
            generate(part.chars().next().unwrap(), depth.saturating_sub(1 + rng.usize(..2)), rng);
        text += &(inner + &part[1..]);
    }
    text
}

/// The JSON of each local, or `error`.
fn by_tofu(tofu: &Path, folder: &Path, count: usize) -> Vec<Value> {
    let all = Vec::from_iter((0..count).map(|nth| format!("local.e{nth}"))).join(",");
    fs::write(folder.join("all.tf"), format!("locals {{\n  all = [{all}]\n}}\n")).unwrap();
    fs::write(folder.join("question"), "base64encode(jsonencode(local.all))\n").unwrap();
    let mut console = Command::new(tofu.join("bin/tofu"));
    console
        .arg("console")
        .current_dir(folder)
        .stdin(Stdio::from(fs::File::open(folder.join("question")).unwrap()));
    let answer = Finished::run(console.env("TF_CLI_CONFIG_FILE", "/dev/null")).exits(0).stdout;
    serde_json::from_slice(&BASE64_STANDARD.decode(answer.trim().trim_matches('"')).unwrap())
        .unwrap()
}

#[test]
fn generated_expressions_have_the_values_that_opentofu_gives_them() {
    let tofu = std::env::var_os("ROS_TOFU")
        .map(std::path::PathBuf::from)
        .filter(|it| it.join("bin/tofu").exists());
    let Some(tofu) = tofu else { return skipped("ROS_TOFU names no OpenTofu") };
    let count = std::env::var("ROS_MUTANTS").map_or(SAMPLE, |it| it.parse().unwrap());
    let (mut rng, mut differences, mut values) = (Rng::with_seed(16), Vec::new(), 0);
    for _ in 0..count / 500 {
        let kinds = "SSSNBLLMA".chars().cycle().take(500);
        let all = Vec::from_iter(kinds.map(|kind| generate(kind, 3, &mut rng)));
        let declare = |(nth, it)| {
            format!(
                "locals {{\n  e{nth} = try(jsonencode({it}), \"error\")\n}}\noutput \"e{nth}\" {{\n  value = local.e{nth}\n}}\n"
            )
        };
        let folder = tempfile::tempdir().unwrap();
        fs::write(
            folder.path().join("main.tf"),
            String::from_iter(all.iter().enumerate().map(declare)),
        )
        .unwrap();
        let ours = Finished::run(command("ros-mock").args(["up", "--json"]).arg(folder.path()))
            .exits(0)
            .json();
        for (nth, theirs) in by_tofu(&tofu, folder.path(), all.len()).into_iter().enumerate() {
            let own = &ours["Outputs"][format!("e{nth}")];
            values += usize::from(theirs != "error");
            differences.extend(
                (*own != theirs).then(|| format!("{}\n  ours {own}\n  tofu {theirs}", all[nth])),
            );
        }
    }
    differences.sort_by_key(String::len);
    println!("{} of {count} differ; {values} have a value", differences.len());
    assert!(
        values > count / 2 && differences.len() <= count.saturating_sub(SAMPLE) / 500,
        "{}",
        differences[..differences.len().min(40)].join("\n")
    );
}
