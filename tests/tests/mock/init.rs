//! `ros-mock init`.

use std::fs;

use ros_e2e::Finished;
use serde_json::json;

use crate::support::*;

#[test]
fn the_first_test_file_supplies_what_was_lacking_and_rehearses() {
    let template = Template::running(
        "set -e\nshopctl init\nsed -i s/a/b/ /etc/shop/shop.conf\nNOTIFY",
    )
    .with("Install", "OOS::Execution", json!({"TemplateName": "A"}));
    Finished::run(&mut template.mock("test")).exits(3);
    Finished::run(&mut template.mock("init")).exits(0);
    let path = template.folder.path().join("stack.test.yml");
    let written = fs::read_to_string(&path).unwrap();
    for part in ["\"shopctl\":", "\"/etc/shop/shop.conf\":", "- \"Install\"", "rehearse: true"] {
        assert_holds(&json!(written), part);
    }
    let unguarded = Finished::run(template.mock("test").args(["--format", "github"])).exits(1);
    assert_holds(&json!(unguarded.stdout), "\n::error file=stack.test.yml,title=no step can leave");
    let template = template.fixed(&[]);
    assert_holds(&json!(Finished::run(&mut template.mock("test")).exits(0).stdout), "2 passed");

    Finished::run(&mut template.mock("init")).exits(2).says("exists already");
    assert_eq!(fs::read_to_string(&path).unwrap(), written);
}

#[test]
fn a_failure_is_never_written_down_as_expected() {
    let template = Template::running("yum install nginx\nNOTIFY");
    Finished::run(&mut template.mock("init")).exits(1);
    Finished::run(&mut template.mock("test")).exits(1);
}
