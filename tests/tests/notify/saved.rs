//! Scripts as people save them.

use crate::loopback::*;
use crate::{sh, sh_with};

#[test]
fn a_script_runs_however_it_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    for (text, warning) in [
        ("#!/bin/bash\r\n[[ a ]] && echo $1\r\n", "CRLF"),
        ("\u{feff}#!/bin/bash\n[[ a ]] && echo $1\n", "BOM"),
        ("\n  #!/bin/bash\n  [[ a ]] && cat <<E\n  $1\n  E\n", "blanks before"),
        ("echo $1\n", "no #! line"),
    ] {
        let line = format!("ros-notify run {} ok", script(folder.path(), "s", text).display());
        assert_eq!(sh(&Server::accepting(), &line).exits(0).says(warning).stdout, "ok\n");
    }
    let (server, path) = (Server::accepting(), script(folder.path(), "s", "#!/bin/nope\n"));
    sh(&server, &format!("ros-notify run {}", path.display())).exits(127);
    server.only("FAILURE", "no such interpreter");
    let (server, path) = (Server::accepting(), script(folder.path(), "s", ""));
    sh(&server, &format!("ros-notify run {}", path.display())).exits(126);
    server.only("FAILURE", "it is empty");
}

#[test]
fn a_script_whose_lines_end_in_cr_alone_does_not_start() {
    for text in [r"# setup\rexit 1\r", r"#!/bin/sh\rexit 1\r"] {
        let server = Server::accepting();
        sh(&server, &format!("printf '{text}' > s; chmod +x s; ros-notify run -- ./s")).exits(126);
        server.only("FAILURE", "its lines end in CR alone");
    }
}

#[test]
fn a_repaired_script_knows_its_own_path_and_lines() {
    let bash = r#"#!/bin/bash
cd "$(dirname "${BASH_SOURCE[0]}")"; . ./lib
[ "$0" = "$BASH_SOURCE" ] && ! (return 0 2>/dev/null) && echo "$0 $1 $LINENO \\n"
ls /absent | cat
"#;
    let sh = "#!/bin/dash\ncd \"$(dirname \"$0\")\"; . ./lib\necho \"$0 $1\"\n";
    for (text, start, shown) in [
        (bash, "app/i.sh", "./lib\napp/i.sh a 3 \\n\n"),
        (bash, "bash -eux app/i.sh", "./lib\napp/i.sh a 3 \\n\n"),
        (sh, "app/i.sh", "\napp/i.sh a\n"),
        ("#!/usr/bin/perl\nprint \"$0 @ARGV\";\n", "app/i.sh", "app/i.sh a"),
    ] {
        for saved in [text.into(), text.replace('\n', "\r\n"), format!("\u{feff}{text}")] {
            let (server, files) =
                (Server::accepting(), [("app/i.sh", &*saved), ("app/lib", "echo $BASH_SOURCE")]);
            let finished = sh_with(&server, &files, &format!("ros-notify run {start} a")).exits(0);
            assert_eq!(finished.stdout, shown, "{saved:?}");
            assert!(!finished.stderr.contains("eval"), "{}", finished.stderr);
            server.only("SUCCESS", if text == bash { "but line 4: ls exited 2" } else { "" });
        }
    }
}
