//! A script's own traps run in the sandbox as they do under bash alone, and the sandbox still follows it.

use std::process::Command;

use ros_e2e::Finished;
use serde_json::json;

use crate::support::{Template, assert_holds};

/// Each is harmless, since it also runs outside the sandbox.
const SCRIPTS: [&str; 13] = [
    r#"trap 'echo "$LINENO $? ${PIPESTATUS[*]} $BASH_COMMAND"' DEBUG
false | true
f() { false; }
f
trap - DEBUG"#,
    r#"set -T; trap 'echo "$LINENO $? $BASH_COMMAND" >&2' DEBUG
f() { false; true; }
f
x=$(true)
trap - DEBUG"#,
    "trap 'echo \"error $? at $LINENO: $BASH_COMMAND\"' ERR\nf() { false; true; }\nf\nfalse | false",
    "set -E\ntrap 'echo \"error $? ${PIPESTATUS[*]}\"' ERR\nf() { true | false; true; }\nf; (false; true)",
    "trap 'echo \"bye $?\"' EXIT INT\n(true)\nx=$(echo a)\n(trap 'echo inner' 0; true)\necho $x",
    "trap 'echo gone' EXIT\ntrap - EXIT\ntrap 'echo gone' ERR\ntrap ERR\nfalse",
    "trap \"echo 'a b'\" EXIT HUP\ntrap -p\nold=$(trap -p EXIT)\ntrap : EXIT\neval \"$old\"",
    "g() { :; }\nf() { trap 'echo returned' RETURN; g; echo before; }\nf\ntrap - RETURN",
    "f() { trap 'return 3' ERR; false; echo not reached; }\n{ f; } 2>/dev/null; echo $?",
    "trap 'echo x' NOTHING 2>/dev/null; echo $?\n: last\necho $_",
    "trap ': \"$_\"' DEBUG\n: last\necho $_",
    "set -o posix\ntrap 'echo \"bye $?\"' EXIT\ntrap 'echo error' ERR\nfalse",
    "trap 'echo \"bye $?\"' EXIT\ntrap '[[ $BASH_COMMAND != *stop ]] || exit 0' DEBUG\necho stop",
];

fn sync(script: &str) -> Template {
    let template = Template::waiting(1, 1).with("Ready", "ROS::Sleep", json!({}));
    template.command("Run", &format!("#!/bin/bash\n{script}\n"), json!({"Sync": true}))
}

#[test]
fn they_print_what_they_print_under_bash_alone() {
    let folder = tempfile::tempdir().unwrap();
    for script in SCRIPTS {
        let script = format!("{script}\necho end");
        std::fs::write(folder.path().join("s"), format!("#!/bin/bash\n{script}\n")).unwrap();
        let alone = Finished::run(
            Command::new("sh")
                .args(["-c", "env --default-signal bash s 2>&1"])
                .current_dir(&folder),
        );
        assert_eq!(sync(&script).output(&[]), alone.stdout, "{script}");
    }
}

#[test]
fn a_failure_beside_them_is_still_listed_and_traced_to_its_stub() {
    for traps in [
        "set -T; trap : DEBUG",
        "trap 'echo failed' ERR",
        "trap 'echo bye' EXIT",
        "set -o posix\ntrap : DEBUG ERR EXIT",
    ] {
        let script = format!("{traps}\nyum install -y shop\ncat /etc/shop/conf");
        let result = sync(&script).up(&[]).exits(3).json();
        assert_holds(&result["StatusReason"], "`cat /etc/shop/conf`: `yum install -y shop`");
        assert_eq!(result["Scripts"][0]["Failed"], json!(["cat /etc/shop/conf"]), "{traps}");
    }
}
