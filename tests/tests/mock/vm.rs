//! `--vm`, as far as it needs no system to boot. `scripts/test-vm` has the rest.

use std::fs;
use std::process::{Command, Stdio};

use ros_e2e::{Finished, eventually, skipped};
use serde_json::json;

use crate::loopback::{script, shell_with_mounts};
use crate::support::{Running, Template, assert_holds};

/// `jmp $`, for a boot sector.
const SPIN: &[u8] = &[0xeb, 0xfe];

fn lacks_qemu() -> bool {
    let lacks = Command::new("qemu-system-x86_64").arg("--version").output().is_err();
    if lacks {
        skipped("QEMU is missing");
    }
    lacks
}

/// Writes a raw image with this code in its boot sector. With none, a BIOS will not boot it.
fn write_image(template: &Template, name: &str, code: &[u8]) {
    let mut bytes = vec![0; 1 << 20];
    bytes[..code.len()].copy_from_slice(code);
    if !code.is_empty() {
        bytes[510..512].copy_from_slice(&[0x55, 0xaa]);
    }
    fs::write(template.folder.path().join(name), bytes).unwrap();
}

fn up(template: &Template, arguments: &[&str]) -> Finished {
    template.up(&[&["--no-accel", "--memory", "64"], arguments].concat())
}

#[test]
fn a_file_that_is_no_image_is_refused_with_the_cure() {
    let template = Template::running("NOTIFY");
    for (head, advice) in [
        (&b"\x1f\x8b"[..], "unpack it first"),
        (b"conectix", "qemu-img convert"),
        (b"KDMV", "qemu-img convert"),
    ] {
        write_image(&template, "image", head);
        up(&template, &["--vm", "image"]).exits(2).says(advice);
    }
    up(&template, &["--vm", "stack.json.missing"]).exits(2).says("cannot read");
    up(&template, &["--vm", "."]).exits(2).says("is no disk image");
    template.up(&["--cpus", "2"]).exits(2).says("--vm");
    write_image(&template, "image", SPIN);
    up(&template, &["--vm", "image", "--shell=Wbe[0]"]).exits(2).says("--shell names \"Wbe\"");
}

#[test]
fn a_stack_that_cannot_fit_is_refused_before_it_starts() {
    let template = Template::waiting(1, 600).group(900, "NOTIFY");
    write_image(&template, "image", SPIN);
    let run = template.up(&["--no-accel", "--vm", "image", "--memory", "1000000"]).exits(2);
    assert!(!run.says("900 virtual machines of 1000000 MiB").stderr.contains("CREATE_"));
}

#[test]
fn without_qemu_there_is_no_verdict() {
    let template = Template::running("NOTIFY");
    write_image(&template, "image", SPIN);
    let mut up = template.mock("up");
    up.args(["--json", "--memory", "64", "--vm", "image"]).env("PATH", "/none");
    let run = Finished::run(&mut up).exits(3);
    assert_holds(&run.json()["NotSimulated"], "apt-get install qemu-system-x86");
}

#[test]
fn an_image_is_chosen_by_image_id_and_one_that_does_not_boot_shows_its_console() {
    if lacks_qemu() {
        return;
    }
    let template =
        Template::running("NOTIFY").set("Resources.Web.Properties.ImageId", json!("Ubuntu_22_04"));
    ["first", "second,x=y", "third"].iter().for_each(|it| write_image(&template, it, &[]));
    let why = |arguments: &[&str]| up(&template, arguments).exits(3).json()["NotSimulated"].take();
    let chosen = why(&["--vm", "centos*=first", "--vm", "ubuntu*=second,x=y", "--vm", "third"]);
    assert_holds(&chosen, "second,x=y does not boot");
    assert_holds(&chosen, "No bootable device");
    assert_holds(&why(&["--vm", "centos*=first", "--vm", "third"]), "third does not boot");
    assert_holds(&why(&["--vm", "centos*=first"]), "Ubuntu_22_04, and no --vm is for that");
}

#[test]
fn a_boot_that_hangs_is_given_up_and_the_templates_disks_are_kept() {
    if lacks_qemu() {
        return;
    }
    let template = Template::running("NOTIFY")
        .set("Resources.Web.Properties.DiskMappings", json!([{"Size": "21"}]))
        .with("Disk", "ECS::Disk", json!({"Size": 22, "ZoneId": "z"}))
        .with(
            "Attachment",
            "ECS::DiskAttachment",
            json!({"DiskId": {"Ref": "Disk"}, "InstanceId": {"Ref": "Web"}}),
        );
    write_image(&template, "image", SPIN);
    let run = up(&template, &["--vm", "image", "--boot-timeout", "1s", "--keep", "kept"]).exits(3);
    assert_holds(&run.json()["NotSimulated"], "started no cloud-init in 1 s");
    assert_holds(&run.json()["Warnings"], "no hardware acceleration");
    let kept = fs::read_dir(template.folder.path().join("kept")).unwrap().flatten();
    let host = kept.map(|it| it.path()).find(|it| it.is_dir()).unwrap();
    let gib = |name: &str| host.join(name).metadata().unwrap().len() >> 30;
    assert_eq!((gib("data-1.raw"), gib("data-2.raw")), (21, 22));
}

#[test]
fn a_timeout_during_the_boot_is_not_the_templates_fault() {
    if lacks_qemu() {
        return;
    }
    let template = Template::waiting(1, 2).group(1, "NOTIFY");
    write_image(&template, "image", SPIN);
    // The run goes on until the boot ends, since the host's scripts may yet prove a fault.
    let run = up(&template, &["--vm", "image", "--boot-timeout", "6s"]).exits(3);
    assert_holds(&run.json()["WaitConditions"]["Ready"]["StatusReason"], "still booting");
}

#[test]
fn no_qemu_outlives_an_interrupt_or_a_kill() {
    if lacks_qemu() {
        return;
    }
    let template = Template::waiting(2, 600).group(2, "NOTIFY");
    write_image(&template, "image", SPIN);
    for (signal, code) in [("-INT", Some(130)), ("-KILL", None)] {
        let mut up = template.mock("up");
        up.args(["--no-accel", "--memory", "64", "--vm", "image"]);
        let mut run = Running(up.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        let (parent, mut children) = (run.0.id().to_string(), String::new());
        eventually("both hosts to start", || {
            children =
                Finished::run(Command::new("pgrep").args(["-P", &parent, "qemu-system"])).stdout;
            children.lines().count() == 2
        });
        assert_eq!(run.signal(signal), code);
        // One that has ended, and that nobody has reaped, has no command line.
        let is_gone = |id| fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default().is_empty();
        eventually("each QEMU to end", || children.lines().all(is_gone));
    }
}

#[test]
fn a_sandbox_that_cannot_tell_points_to_a_virtual_machine() {
    let run =
        Template::running("yum install -y frobnicator\nfrobnicate && NOTIFY").up(&[]).exits(3);
    assert_holds(&run.json()["NotSimulated"], "--vm IMAGE");
}

#[test]
fn a_processor_that_cannot_virtualize_is_emulated_whatever_dev_kvm_says() {
    let template = Template::running("NOTIFY");
    write_image(&template, "image", SPIN);
    drop(template.mock("up"));
    let folder = template.folder.path();
    script(folder, "qemu-img", "#!/bin/sh\n");
    script(
        folder,
        "qemu-system-x86_64",
        format!("#!/bin/sh\necho \"$@\" >{}/arguments\n", folder.display()),
    );
    fs::write(folder.join("cpuinfo"), "flags : fpu sse2 hypervisor\n").unwrap();
    // A /dev of its own, in which kvm is a plain file that opens.
    let line = "mkdir dev; touch dev/kvm dev/null dev/urandom
        for name in null urandom; do mount --bind /dev/$name dev/$name; done
        mount --rbind dev /dev; mount --bind cpuinfo /proc/cpuinfo; unset ROS_MOCK_NO_ACCEL
        PATH=$PWD:$PATH ros-mock up stack.json --json --memory 64 --boot-timeout 3s --vm image";
    let Some(mut up) = shell_with_mounts(&[], line) else { return };
    let run = Finished::run(up.current_dir(folder));
    assert!(
        run.stdout.contains("no hardware acceleration (the processor has no vmx or svm flag)"),
        "{}{}",
        run.stdout,
        run.stderr
    );
    let arguments = fs::read_to_string(folder.join("arguments")).unwrap();
    assert!(arguments.contains("-accel tcg") && !arguments.contains("kvm"), "{arguments}");
}
