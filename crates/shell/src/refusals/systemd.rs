//! `systemctl` and `service` know which units there are.

use super::host::{File, Host, UNIT_FOLDERS, is_mistyped};
use super::options::Arguments;
use super::refusal::{Fault, Refusal};
use super::{packages, unit_file};
use crate::programs::Names;
use crate::spelling::is_slip;

const VALUED: Names =
    Names("-H -M -n -o -p -s -t --lines --output --property --signal --state --type");
const STARTS: Names = Names("reload-or-restart restart start");
const VERBS: Names = Names(
    "daemon-reexec daemon-reload disable enable is-active is-enabled is-failed mask reenable reload \
     reload-or-restart restart start status stop unmask",
);
/// How the names start of the services that some plain image has.
const STOCK: Names = Names(
    "acpid aegis aliyun apparmor apport apt- argusagent assist atd auditd chrony cloud cockpit cron dbus \
     dnf- ecs_ eni fail2ban firewalld fstrim getty gssproxy ip6tables iptables irqbalance iscsi kdump lvm \
     lxd mcelog mdmonitor microcode motd multipath network nfs nftables nscd ntp open- polkit postfix \
     rc-local rc.local resolvconf rngd rpc rsync rsyslog selinux serial-getty snap ssh sssd sysstat systemd- \
     tuned udev ufw unattended- update-motd uuidd",
);

pub(super) fn judge(program: &str, words: &[&str], host: &dyn Host) -> Option<Refusal> {
    let all = Arguments::mixed(words, VALUED);
    let (verb, units) = match &all.operands[..] {
        _ if all.has("--user --global --root -H -M") => return None,
        [_, verb, ..] if program == "service" => (*verb, &all.operands[..1]),
        [_, verb] if VERBS.has(verb) && !VERBS.has(all.verb()) => {
            let (error, help) =
                (format!("Unknown command verb {}.", all.verb()), format!("write {verb} first"));
            return Some(Refusal::new(
                Fault::Command,
                1,
                [&error, "systemctl takes its command before the unit", &help],
            ));
        }
        _ if program == "service" => return None,
        _ if !VERBS.has(all.verb()) => return Refusal::of_a_verb((program, all.verb()), VERBS, 1),
        _ => (all.verb(), all.rest()),
    };
    let starts = STARTS.has(verb) || verb == "enable" && all.has("--now");
    units.iter().find_map(|unit| {
        let name = unit.strip_suffix(".service").unwrap_or(unit);
        let is_a_plain_name =
            name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
        match text_of(name, host) {
            _ if !is_a_plain_name => None,
            Some(text) => of_a_broken_unit(name, verb, starts, &text?, host),
            None => of_a_missing_unit(name, verb, host),
        }
    })
}

/// `None` if no script has made the unit, and `Some(None)` if we cannot read it.
fn text_of(name: &str, host: &dyn Host) -> Option<Option<String>> {
    let (script, folders) = UNIT_FOLDERS.split_last()?;
    let exists = |file: &File| matches!(file, File::Text { .. } | File::Unread);
    let unit = folders.iter().map(|it| host.file(&format!("{it}/{name}.service"))).find(exists);
    let Some(File::Text { text, .. }) = unit else {
        return (unit.is_some() || exists(&host.file(&format!("{script}/{name}")))).then_some(None);
    };
    // A drop-in may change any setting.
    let has_drop_ins = exists(&host.file(&format!("{}/{name}.service.d", UNIT_FOLDERS[0])));
    // A script may have added to a package's unit, of which we then have only that part.
    let is_whole = text.contains("[Service]") || text.contains("[Unit]") || host.is_accounted_for();
    Some((is_whole && !has_drop_ins).then_some(text))
}

fn of_a_broken_unit(
    name: &str,
    verb: &str,
    starts: bool,
    text: &str,
    host: &dyn Host,
) -> Option<Refusal> {
    let asks = ["is-active", "status"].contains(&verb);
    let defect = (starts || asks).then(|| unit_file::defect(text, host))??;
    let why = format!("{name}.service cannot run: {}", defect.why);
    let (code, error) = match defect.fails_the_start {
        _ if asks => (3, "failed".into()),
        true => (1, format!("Job for {name}.service failed: {}", defect.why)),
        false => (0, String::new()),
    };
    Some(Refusal {
        may_be_meant: asks,
        ..Refusal::new(Fault::Unit, code, [&error, &why, &defect.help])
    })
}

fn of_a_missing_unit(name: &str, verb: &str, host: &dyn Host) -> Option<Refusal> {
    let (code, error) = match verb {
        "start" | "restart" | "reload" | "reload-or-restart" => {
            (5, format!("Failed to {verb} {name}.service: Unit {name}.service not found."))
        }
        "stop" => (5, format!("Failed to stop {name}.service: Unit {name}.service not loaded.")),
        "enable" | "is-enabled" => {
            (1, format!("Failed to {verb} unit, unit {name}.service does not exist."))
        }
        "is-active" => (3, "inactive".into()),
        "status" => (4, format!("Unit {name}.service could not be found.")),
        _ => return None,
    };
    let inventory = host.inventory();
    let is_stock = STOCK.iter().any(|start| name.to_lowercase().starts_with(start));
    if is_stock
        || inventory.known().any(|it| it.units.has(name))
        || inventory.packages.contains(name)
    {
        return None;
    }
    let own = UNIT_FOLDERS.iter().flat_map(|folder| host.names_in(folder));
    let own = Vec::from_iter(own.filter_map(|it| Some(it.strip_suffix(".service")?.to_owned())));
    let installed = inventory.known().flat_map(|it| it.units.iter());
    let installed = installed.chain(inventory.packages.iter().map(String::as_str));
    let meant = (own.iter().map(String::as_str).filter(|it| is_mistyped(name, it)))
        .chain(installed.filter(|it| is_slip(name, it)))
        .find(|_| packages::all_units().all(|it| it != name));
    let is_early = host.image().is_some_and(|it| it.is_plain)
        && host.writes_the_unit(&format!("{name}.service"));
    let help = match meant {
        Some(meant) => format!("did you mean {meant}?"),
        None if is_early => "write the unit first, or add `|| true`".into(),
        None if host.is_accounted_for() => "install or write it first".into(),
        None => return None,
    };
    let refusal =
        Refusal::new(Fault::Unit, code, [&error, &format!("there is no unit {name}"), &help]);
    let is_needed = STARTS.has(verb) || ["enable", "reload"].contains(&verb);
    let may_be_in_the_image = meant.is_none() && !is_early && host.has_nothing_set_up();
    Some(Refusal { may_be_meant: !is_needed, may_be_in_the_image, ..refusal.perhaps_a_question() })
}

/// The names of the unit files that `text` writes from their start, with `>` or `tee`.
pub fn units_written_by(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("/systemd/system/").filter_map(|(at, folder)| {
        let is_in_a_path = |it: char| it.is_ascii_alphanumeric() || "/-_.".contains(it);
        let before = text[..at].trim_end_matches(is_in_a_path).trim_end_matches([' ', '"', '\'']);
        let name = text[at + folder.len()..].split(|it| !is_in_a_path(it)).next()?;
        let writes = before.ends_with('>') && !before.ends_with(">>") || before.ends_with("tee");
        writes.then_some(name)
    })
}
