//! What an update changes, and what its rollback brings back.

use ros_engine::{Input, Options};
use serde_json::json;

use crate::driver::{cluster, complete_cluster, rolling_back};

#[test]
fn an_update_that_changes_nothing_does_nothing() {
    let mut driver = complete_cluster(2);
    driver.update(&cluster(2, "first"), rolling_back());
    assert_eq!(driver.status(), "UPDATE_COMPLETE");
    assert_eq!((driver.changes(), driver.actions()), (vec![], vec![]));
}

#[test]
fn a_new_command_runs_on_every_host() {
    let mut driver = complete_cluster(2);
    driver.update(&cluster(2, "second"), rolling_back());
    assert_eq!(driver.actions(), ["offer 0", "offer 1"]);
    driver.exit(0, 0);
    driver.exit(1, 0);
    assert_eq!(driver.changes(), ["Install UPDATE_COMPLETE"]);
}

#[test]
fn a_group_that_grows_waits_for_its_new_host_alone() {
    let mut driver = complete_cluster(2);
    driver.update(&cluster(3, "first"), rolling_back());
    assert_eq!(driver.actions(), ["start 2"]);
    driver.exit(2, 0);
    assert_eq!(driver.stack.view().waits().next().unwrap().received, 2);
    driver.signal(json!({}));
    assert_eq!(driver.actions(), ["offer 2"]);
    driver.exit(2, 0);
    assert_eq!(driver.status(), "UPDATE_COMPLETE");
    assert_eq!(driver.output().as_array().unwrap().len(), 3);
}

#[test]
fn a_failed_update_gives_back_the_old_stack() {
    let mut driver = complete_cluster(2);
    let (hosts, template) = (driver.output(), driver.stack.view().template().to_owned());
    driver.update(&cluster(3, "first"), rolling_back());
    driver.wait(60);
    assert_eq!(driver.status(), "ROLLBACK_COMPLETE");
    assert!(driver.stack.view().reason().contains("2 of 3"));
    assert_eq!(driver.actions(), ["start 2", "stop 2"]);
    assert_eq!((driver.output(), driver.stack.view().template()), (hosts, template.as_str()));
}

#[test]
fn a_host_is_released_only_once_the_update_has_succeeded() {
    for (code, status, actions) in
        [(0, "UPDATE_COMPLETE", vec!["stop 1"]), (1, "ROLLBACK_COMPLETE", vec![])]
    {
        let mut driver = complete_cluster(2);
        driver.update(&cluster(1, "second"), rolling_back());
        assert_eq!(driver.actions(), ["offer 0"]);
        driver.exit(0, code);
        assert_eq!(driver.status(), status);
        assert_eq!(driver.actions(), actions);
    }
}

#[test]
fn without_a_rollback_the_next_update_tries_what_failed_again() {
    let mut driver = complete_cluster(1);
    driver.update(&cluster(1, "second"), Options::default());
    driver.exit(0, 1);
    assert_eq!(driver.status(), "UPDATE_FAILED");
    driver.update(&cluster(1, "third"), Options::default());
    driver.exit(0, 0);
    assert_eq!(driver.status(), "UPDATE_COMPLETE");
}

#[test]
fn a_dropped_resource_goes_last_and_a_delete_takes_all() {
    let mut driver = complete_cluster(1);
    driver.update(&cluster(1, "first").replace("  Install:", "  Other:"), rolling_back());
    assert!(driver.changes().is_empty());
    driver.exit(0, 0);
    assert_eq!(driver.changes(), ["Other CREATE_COMPLETE", "Install DELETE_COMPLETE"]);

    driver.actions();
    driver.apply(Input::Delete);
    assert_eq!(
        (driver.status(), driver.actions()),
        ("DELETE_COMPLETE".into(), vec!["stop 0".into()])
    );
    assert_eq!(driver.changes().len(), 4);
}
