//! What is shown: invented values, masks, `render` and the report.

use ros_e2e::Finished;
use serde_json::json;

use crate::support::{Template, first_output, text};

fn with_parameters() -> Template {
    let script = "#!/bin/bash\nset -x\nyum install ${Password}\necho ${Zone}\n${Handle.CurlCli} -d '{\"data\": \"${Password}\"}'";
    Template::running("")
        .set(
            "Parameters",
            json!({"Zone": {"Type": "String"}, "Password": {"Type": "String", "NoEcho": true}}),
        )
        .set("Resources.Web.Properties.UserData", json!({"Fn::Sub": script}))
        .set("Outputs.Login.Value", json!({"Fn::Sub": "root:${Password}"}))
}

#[test]
fn invented_values_are_printed_and_follow_the_seed() {
    let template = with_parameters().set("Parameters.Zone.AllowedPattern", json!("[a-z]{12}"));
    let zone = |arguments: &[&str]| {
        text(&template.up(arguments).exits(0).json()["Parameters"]["Zone"]).to_owned()
    };
    template.up(&[]).says(&format!("invented Zone={}", zone(&[]))).says("invented Password=******");
    assert_ne!(zone(&["--seed", "1"]), zone(&["--seed", "2"]));
    std::fs::write(template.folder.path().join("values.yml"), "\u{feff}Zone: aaaaaaaaaaaa\r\n")
        .unwrap();
    assert_eq!(zone(&["--parameters", "values.yml"]), "aaaaaaaaaaaa");
    assert_eq!(zone(&["--parameters", "values.yml", "-p", "Zone=bbbbbbbbbbbb"]), "bbbbbbbbbbbb");
    template.up(&["-p", "Zone=1"]).exits(2).says("Zone");
}

#[test]
fn secrets_are_masked_everywhere() {
    let template = with_parameters();
    let given = ["-p", "Password=Hunter2Hunter2"];
    let runs = [
        template.up(&given),
        Finished::run(template.mock("up").args(given).args(["--report", "report.html"])),
        Finished::run(template.mock("render").args(given)),
    ];
    let [json, plain, rendered] = runs.map(|run| run.exits(0)).map(|run| run.stdout + &run.stderr);
    let page = std::fs::read_to_string(template.folder.path().join("report.html")).unwrap();
    for shown in [&json, &plain, &rendered, &page] {
        assert!(shown.contains("******") && !shown.contains("Hunter2"), "{shown}");
    }
    for shown in [&json, &page] {
        assert!(
            shown.contains("signature=")
                && shown.split("signature=").skip(1).all(|rest| rest.starts_with('*')),
            "{shown}"
        );
    }
}

#[test]
fn a_script_cannot_drive_the_terminal() {
    let script = r#"printf '\033]0;title\007\033[2Jcleared\n'; NOTIFY -d '{"status": "FAILURE", "reason": "\u001b[31mred", "data": "\u009b2J"}'"#;
    let run = Finished::run(&mut Template::running(script).mock("up")).exits(1);
    let shown = run.stdout + &run.stderr;
    assert!(
        shown.contains("cleared") && !shown.contains(|it: char| it.is_control() && it != '\n'),
        "{shown:?}"
    );
}

#[test]
fn render_prints_exact_scripts_and_runs_none() {
    let template = Template::running("exit 1").command(
        "After",
        "",
        json!({"CommandContent": {"Fn::Sub": "echo '${Ready.Data}'"}}),
    );
    let render =
        |arguments: &[&str]| Finished::run(template.mock("render").args(arguments).env("PATH", ""));
    assert_eq!(render(&["Web"]).exits(0).stdout, "#!/bin/bash\nexit 1\n");
    assert!(render(&[]).exits(0).stdout.contains(
        "==> After on i-old (command) <==\necho '{\"1\": \"<data of signal 1 to Ready>\"}'"
    ));
    render(&["Handle"]).exits(2).says("Web, After");
}

#[test]
fn a_flood_of_output_and_of_commands_is_cut_to_its_limit() {
    let script =
        "echo first; yes | head -c 50M; for n in {1..250}; do chown $n x; done; echo last; NOTIFY";
    let run = Template::running(script).up(&[]).exits(0).says("250 stubbed commands");
    let output = first_output(&run);
    assert!(
        output.len() <= (24 << 10) + "\n[… 1234567890 bytes left out …]\n".len()
            && output.starts_with("first")
            && output.ends_with("last\n")
    );
    assert_eq!(run.json()["Scripts"][0]["Stubbed"].as_array().unwrap().len(), 200);
}

#[test]
fn a_report_never_overwrites_a_template() {
    Template::running("NOTIFY").up(&["--report", "stack.json"]).exits(2).says("not a page");
}

#[test]
fn a_closed_pipe_does_not_change_the_exit_code() {
    let template = Template::running("NOTIFY");
    for subcommand in ["up", "check"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status =
            template.mock(subcommand).stdout(writer.try_clone().unwrap()).stderr(writer).status();
        assert_eq!(status.unwrap().code(), Some(0), "{subcommand}");
    }
}

#[test]
fn a_secret_that_is_used_as_an_instance_id_is_masked() {
    let template = Template::waiting(1, 60)
        .set("Parameters.Key", json!({"Type": "String", "NoEcho": true, "Default": "Zq9Secret77"}))
        .command("Run", "NOTIFY", json!({"InstanceIds": [{"Ref": "Key"}]}));
    let run = template.up(&["--report", "/dev/stderr"]).exits(0).says("</html>");
    assert!(!(run.stdout + &run.stderr).contains("Zq9Secret77"));
}
