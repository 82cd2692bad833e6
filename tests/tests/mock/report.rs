//! What a report and its explanation say. tests/clients has how they look and behave in a browser.

use base64::prelude::{BASE64_STANDARD, Engine};
use ros_e2e::{Finished, eventually};
use serde_json::{Value, json};

use crate::support::{Server, Template, assert_holds, first_output, post, text};

const PASSWORD: &str = "Kx7=Tulip-Harbour";

fn reported(template: &Template, arguments: &[&str]) -> (Finished, String) {
    let run = template.up(&[arguments, &["--report", "report.html"]].concat());
    (run, std::fs::read_to_string(template.folder.path().join("report.html")).unwrap())
}

fn with_a_secret(template: Template, value: &str) -> Template {
    template.set("Parameters.Key", json!({"Type": "String", "NoEcho": true, "Default": value}))
}

fn headlines(run: &Finished) -> Vec<String> {
    let all: Vec<String> = serde_json::from_value(run.json()["Explanation"].take()).unwrap();
    all.iter().map(|it| it.lines().next().unwrap().to_owned()).collect()
}

#[test]
fn hosts_are_told_apart_by_their_causes_and_not_by_their_names() {
    let script = r#"set -e
case $(hostname) in
web-0) cat /etc/first.conf ;;
web-1) cat /etc/second.conf ;;
web-2) echo "port 80 is taken"; exit 1 ;;
web-3) echo "port 443 is taken"; exit 1 ;;
*) cat "/etc/$(hostname).conf" ;;
esac
NOTIFY"#;
    let lines = headlines(&Template::waiting(6, 60).group(6, script).up(&[]).exits(1));
    let hosts = Vec::from_iter(lines[1..].iter().map(|it| it.split(':').next().unwrap()));
    assert_eq!(
        hosts,
        [
            "Web on web-0",
            "Web on web-1",
            "Web on web-2",
            "Web on web-3",
            "Web on web-4 and 1 more host"
        ]
    );
}

#[test]
fn a_cut_is_marked_with_its_size_between_whole_lines() {
    let output = Template::running("seq -f 'step %g is done' 3000; NOTIFY").output(&[]);
    let (head, rest) = output.split_once("[… ").unwrap();
    let (size, tail) = rest.split_once(" bytes left out …]\n").unwrap();
    let whole = String::from_iter((1..=3000).map(|it| format!("step {it} is done\n")));
    assert!(
        whole.starts_with(head)
            && whole.ends_with(tail)
            && head.ends_with("done\n")
            && tail.starts_with("step")
    );
    assert_eq!(head.len() + size.parse::<usize>().unwrap() + tail.len(), whole.len());
}

#[test]
fn a_secret_shows_neither_through_colours_nor_at_a_cut_nor_in_base64() {
    let coloured = format!("set -x; echo '{PASSWORD}' | grep --color=always '^.......'; NOTIFY");
    // With no line ends, and of a length at which both cuts fall inside a copy.
    let long = format!("for _ in $(seq 3000); do printf '%s,,' '{PASSWORD}'; done");
    let template = with_a_secret(Template::waiting(1, 60), PASSWORD)
        .command("Coloured", &coloured, json!({"Sync": true}))
        .command("Long", &long, json!({"Sync": true}))
        .set("Outputs.Coloured.Value", json!({"Fn::GetAtt": ["Coloured", "InvokeResults"]}))
        .set("Outputs.Long.Value", json!({"Fn::GetAtt": ["Long", "InvokeResults"]}));
    let (run, page) = reported(&template, &[]);
    let decoded = |text: &str| -> String {
        let runs = text.split(|it: char| !it.is_ascii_alphanumeric() && !"+/=".contains(it));
        runs.filter(|it| it.len() > 40)
            .flat_map(|it| BASE64_STANDARD.decode(it))
            .flat_map(String::from_utf8)
            .collect()
    };
    assert!(
        decoded(&page).contains("signature=******")
            && decoded(&run.stdout).contains("signature=******")
    );
    for shown in [page.clone(), decoded(&page), decoded(&run.stdout), run.exits(0).stdout] {
        assert!(
            shown.contains("******")
                && !["Kx7", "Tul", "our,", "Harb"].iter().any(|it| shown.contains(it)),
            "{shown}"
        );
    }
}

#[test]
fn a_short_secret_is_masked_only_in_users_text() {
    let template =
        with_a_secret(Template::waiting(1, 100), "1").group(2, "echo pin=1; exit 1 # NOTIFY");
    let (run, page) = reported(&template, &[]);
    assert_holds(&run.json()["StatusReason"], "0 of 1 received");
    assert_eq!(first_output(&run), "pin=******\n");
    assert!(page.contains("web-1: user data exited 1") && !page.contains("of ******"), "{page}");
}

#[test]
fn a_late_signal_is_marked_and_not_counted() {
    let server = Server::start(&[]);
    let handle = server.wait("web", 2, 600);
    for status in ["SUCCESS", "FAILURE", "SUCCESS"] {
        assert_eq!(post(&handle, &json!({"status": status}).to_string()).0, 200);
    }
    assert_eq!(server.get("/waits/web").1["Received"], 1);
    let id = handle.split("stackid=").nth(1).and_then(|rest| rest.split('&').next()).unwrap();
    let page = server.get(&format!("/stacks/{id}")).1;
    assert_holds(&page, "1 of 2 received");
    assert_eq!(text(&page).matches(">late signal SUCCESS<").count(), 1);
}

#[test]
fn the_failure_of_an_earlier_update_is_labelled_so() {
    let script = json!({"Fn::Sub": "echo ${Code}; exit ${Code}"});
    let template = Template::waiting(1, 600)
        .set("Resources", json!({}))
        .set("Parameters.Code.Type", json!("Number"))
        .command("Run", "", json!({"Sync": true, "CommandContent": script}));
    let (server, body) = (Server::start(&[]), template.body.to_string());
    let run = |action, name: (&str, &str), code| -> Value {
        let given = [
            name,
            ("TemplateBody", &body),
            ("Parameters.1.ParameterKey", "Code"),
            ("Parameters.1.ParameterValue", code),
        ];
        let id = text(&server.call(action, &given).1["StackId"]).to_owned();
        eventually("it ends", || !text(&server.stack(&id)["Status"]).ends_with("PROGRESS"));
        server.stack(&id)
    };
    let id = run("CreateStack", ("StackName", "web"), "0")["StackId"].take();
    let causes = || {
        text(&server.get(&format!("/stacks/{}", text(&id))).1)
            .split("id=\"waiting\"")
            .map(|it| it.contains("command exited 7"))
            .collect::<Vec<_>>()
    };
    assert_eq!(run("UpdateStack", ("StackId", text(&id)), "7")["Status"], "ROLLBACK_COMPLETE");
    assert!(causes()[0]);
    assert_eq!(run("UpdateStack", ("StackId", text(&id)), "256")["Status"], "UPDATE_COMPLETE");
    assert!(!causes()[0]);
    assert_holds(
        &server.get(&format!("/stacks/{}", text(&id))).1,
        "Earlier, before the latest update",
    );
}

#[test]
fn bad_usage_keeps_the_earlier_report_and_a_template_that_cannot_run_gets_a_page_that_says_why() {
    const EARLIER: &str = "<!DOCTYPE html>CREATE_COMPLETE";
    let template = Template::running("NOTIFY");
    std::fs::write(template.folder.path().join("stack.json"), template.body.to_string()).unwrap();
    let page_after = |words: &[&str], code| {
        let report = template.folder.path().join("report.html");
        std::fs::write(&report, EARLIER).unwrap();
        let mut mock = ros_e2e::command("ros-mock");
        Finished::run(
            mock.current_dir(&template.folder).args(words).args(["--report", "report.html"]),
        )
        .exits(code);
        std::fs::read_to_string(report).unwrap()
    };
    for words in [
        &["up", "stack.json", "-p", "Unknown=1"][..],
        &["up", "stakc.json"],
        &["rehearse", "stack.json", "-p", "Unknown=1"],
        &["boot", "stack.json", "--stub", "Other:yum=true"],
    ] {
        assert_eq!(page_after(words, 2), EARLIER, "{words:?}");
    }
    std::fs::create_dir(template.folder.path().join("module")).unwrap();
    for (name, text) in [
        ("broken.yml", "Resources: ["),
        ("module/main.tf", "locals {}"),
        ("module/override.tf", "locals {}"),
    ] {
        std::fs::write(template.folder.path().join(name), text).unwrap();
    }
    for subcommand in ["up", "rehearse"] {
        assert!(page_after(&[subcommand, "broken.yml"], 2).contains("broken.yml:1:"));
        assert!(page_after(&[subcommand, "module"], 3).contains("override.tf"));
    }
}

#[test]
fn no_verdict_has_a_badge_of_its_own() {
    let (run, page) = reported(
        &Template::running(
            "curl -fsS https://example.invalid/a.sh -o a.sh && bash a.sh && [ -e /opt/a/ready ] && NOTIFY",
        ),
        &[],
    );
    run.exits(3);
    assert!(page.contains(">NO VERDICT</span>"));
}

#[test]
fn a_timeout_says_when_hosts_have_shared_an_id() {
    let run = Template::waiting(2, 60).group(2, r#"NOTIFY -d '{"id": "same"}'"#).up(&[]).exits(1);
    assert_holds(&run.json()["Explanation"][0], "1 signal had the id of an earlier one");
}
