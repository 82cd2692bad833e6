//! Templates whose results are known in detail.

use ros_e2e::corpus::path;

use crate::up;

#[test]
#[cfg_attr(not(has_labels), ignore = "ROS_TEMPLATES has only Alibaba's repository, or is not set")]
fn the_reference_example_completes_and_can_be_made_to_fail() {
    for name in ["install-nginx.yml", "install-nginx.json"] {
        let template = path(&format!("reference/{name}"));
        assert_eq!(up(&template, &[]).exits(0).json()["Status"], "CREATE_COMPLETE");
        let failed = up(&template, &["--stub", "systemctl=exit 1"]).exits(1).json();
        assert!(failed["StatusReason"].to_string().contains("WaitConditionFailure"), "{failed}");
    }
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn the_wait_condition_sample_gives_its_data() {
    let result = up(&path("official/resources/ros/wait-condition.yml"), &[]).exits(0).json();
    assert_eq!(result["Outputs"]["Data"], r#"{"1": "SUCCESS"}"#);
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn a_broken_first_line_is_named() {
    let result = up(&path("official/resources/ecs/vpc-case2.yml"), &[]).exits(1).json();
    assert!(result["Explanation"].to_string().contains("#!/bin/shcd /opt"), "{result}");
}

#[test]
#[cfg_attr(not(has_labels), ignore = "ROS_TEMPLATES has only Alibaba's repository, or is not set")]
fn a_huawei_solution_runs_the_script_that_it_downloads() {
    let solution = path("huawei/solution-obs-nginx");
    let stubbed = |arguments: &[&str]| {
        up(&solution, arguments).exits(0).json()["Scripts"][0]["Stubbed"].to_string()
    };
    let bare = stubbed(&[]);
    let url = bare
        .split([' ', '"'])
        .find(|it| it.ends_with("/install_nginx.sh") && it.starts_with("https:"))
        .unwrap();
    let download = format!("{url}={}", solution.join("userdata/install_nginx.sh").display());
    assert!(!bare.contains("yum") && stubbed(&["--download", &download]).contains("yum"));
}
