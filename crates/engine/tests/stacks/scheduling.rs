//! The order in which a stack is created, and how that fails.

use ros_engine::{Input, Options, Rejection};
use ros_model::time::SECOND;
use ros_model::{CommandEvent, HostEvent, JobId, ResourcePath};
use ros_signal::{Signal, Status};
use serde_json::json;

use crate::driver::{Driver, cluster, rolling_back};

#[test]
fn resources_start_when_their_dependencies_are_complete() {
    let mut driver = Driver::create(&cluster(2, "install"), Options::default());
    assert_eq!(driver.changes(), ["Handle CREATE_COMPLETE"]);
    assert_eq!(driver.actions(), ["start 0", "start 1"]);

    driver.exit(0, 0);
    driver.exit(1, 0);
    driver.signal(json!({}));
    assert_eq!(driver.changes(), ["Group CREATE_COMPLETE"]);
    assert!(driver.actions().is_empty());

    driver.signal(json!({}));
    assert_eq!(driver.changes(), ["Wait CREATE_COMPLETE"]);
    assert_eq!(driver.actions(), ["offer 0", "offer 1"]);
    assert_eq!(driver.stack.tasks(&driver.host(1), 0).len(), 1);

    driver.exit(0, 0);
    assert_eq!(driver.status(), "CREATE_IN_PROGRESS");
    driver.exit(1, 0);
    assert_eq!(driver.status(), "CREATE_COMPLETE");
    assert_eq!(driver.stack.next_deadline(), None);
}

#[test]
fn a_host_does_not_wait_for_slow_user_data() {
    let mut driver = Driver::create(&cluster(1, "install"), Options::default());
    assert_eq!(driver.stack.next_deadline(), Some(5 * SECOND));
    driver.wait(5);
    assert_eq!(driver.changes(), ["Handle CREATE_COMPLETE", "Group CREATE_COMPLETE"]);
    assert_eq!(driver.stack.next_deadline(), Some(60 * SECOND));
}

#[test]
fn a_signal_at_the_deadline_is_late_even_before_the_tick() {
    for (at, status) in [(60 * SECOND - 1, "CREATE_IN_PROGRESS"), (60 * SECOND, "CREATE_FAILED")] {
        let mut driver = Driver::create(&cluster(1, "install"), Options::default());
        driver.now = at;
        driver.signal(json!({}));
        assert_eq!(driver.status(), status);
    }
}

#[test]
fn a_failure_aborts_what_is_working_and_starts_nothing_more() {
    let mut driver = Driver::create(&cluster(2, "install"), Options::default());
    driver.changes();
    driver.signal(json!({"status": "FAILURE", "reason": "no disk"}));
    assert_eq!(driver.changes(), ["Wait CREATE_FAILED", "Group CREATE_FAILED"]);
    assert_eq!(driver.status(), "CREATE_FAILED");
    assert!(driver.stack.view().reason().contains("no disk"));
    assert_eq!(driver.stack.view().resource("Install").unwrap().status, None);
}

#[test]
fn a_rollback_stops_the_hosts_and_keeps_the_cause() {
    let mut driver = Driver::create(&cluster(2, "install"), rolling_back());
    driver.actions();
    driver.wait(60);
    assert_eq!(driver.status(), "CREATE_ROLLBACK_COMPLETE");
    assert!(driver.stack.view().reason().contains("0 of 2"), "{}", driver.stack.view().reason());
    assert_eq!(driver.actions(), ["stop 0", "stop 1"]);
    assert_eq!(driver.stack.view().resources().count(), 0);

    let (handle, signal) = (ResourcePath::new("Handle"), Signal::new(Status::Success));
    let late = driver
        .stack
        .apply(Input::Signal(ros_engine::Arrival::new(handle, signal, None)), driver.now);
    assert_eq!(late, Err(Rejection::StackGone("test".into())));
}

#[test]
fn the_stacks_own_timeout_comes_before_a_longer_wait() {
    let template = cluster(1, "install").replace("Timeout: 60", "Timeout: 600");
    let mut driver =
        Driver::create(&template, Options { timeout_minutes: Some(1), ..Options::default() });
    driver.wait(59);
    assert_eq!(driver.stack.next_deadline(), Some(60 * SECOND));
    driver.wait(1);
    assert_eq!(driver.stack.view().reason(), "Stack CREATE timed out");
}

#[test]
fn a_nested_stack_completes_with_its_resources() {
    let template = "Resources:
  After: {Type: ALIYUN::ECS::VPC, DependsOn: Inner}
  Inner:
    Type: ALIYUN::ROS::Stack
    Properties:
      TemplateBody:
        ROSTemplateFormatVersion: '2015-09-01'
        Resources: {Host: {Type: ALIYUN::ECS::Instance, Properties: {UserData: '#!/bin/sh'}}}";
    let mut driver = Driver::create(template, Options::default());
    assert!(driver.changes().is_empty());
    driver.exit(0, 0);
    assert_eq!(
        driver.changes(),
        ["Inner/Host CREATE_COMPLETE", "Inner CREATE_COMPLETE", "After CREATE_COMPLETE"]
    );
}

#[test]
fn a_handle_left_to_a_stub_is_remembered_however_much_came_before() {
    let mut driver =
        Driver::create(&cluster(1, "install"), Options { closed: true, ..Options::default() });
    let user_data = driver.stack.host_spec(&driver.host(0)).unwrap().user_data.unwrap();
    let signature = user_data.split_once("signature=").unwrap().1.chars();
    let signature = signature.take_while(char::is_ascii_hexdigit).collect();
    let stubbed = (0..1000).map(|number| CommandEvent::Stubbed(format!("yum install {number}")));
    for event in stubbed.chain([CommandEvent::HandedOver { stub: "docker".into(), signature }]) {
        driver.apply(Input::Host(driver.host(0), HostEvent::Command(JobId::default(), event)));
    }
    let view = driver.stack.view();
    assert_eq!(view.facts().fleet.scripts[0].seen.handed_over.first().unwrap().0, "docker");
}

#[test]
fn no_view_shows_a_secret() {
    let parameters = "Parameters: {Password: {Type: String, NoEcho: true, Default: hunter2-x}}\n";
    let template = parameters.to_owned()
        + &cluster(1, "install").replace("#!/bin/sh", "#!/bin/sh ${Password}");
    let mut driver = Driver::create(&template, Options::default());
    driver.signal(json!({"status": "FAILURE", "reason": "bad hunter2-x", "data": "hunter2-x"}));
    let view = driver.stack.view();
    for text in [
        view.reason(),
        view.resource("Wait").unwrap().reason(),
        view.waits().next().unwrap().gathered().error_data,
        view.scripts().next().unwrap().text(),
        view.parameters()[0].value.to_string(),
    ] {
        assert!(text.contains("******") && !text.contains("hunter2"), "{text}");
    }
}
