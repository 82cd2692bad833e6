//! Users and groups, from /etc/passwd and /etc/group alone: a static program cannot load the
//! host's NSS modules safely.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use rustix::thread::{Gid, Uid, set_thread_groups, set_thread_res_gid, set_thread_res_uid};

/// A local user.
#[derive(Debug, Clone, PartialEq)]
pub struct Account {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
    pub home: PathBuf,
}

impl Account {
    /// The user with this name or number.
    pub fn named(name: &str) -> Option<Self> {
        let passwd = read("/etc/passwd");
        let by_number = || accounts(&passwd).find(|account| name.parse() == Ok(account.uid));
        accounts(&passwd).find(|account| account.name == name).or_else(by_number)
    }

    /// The user that we run as, even where /etc/passwd has no line for it.
    pub fn current() -> Self {
        let uid = rustix::process::geteuid().as_raw();
        accounts(&read("/etc/passwd")).find(|account| account.uid == uid).unwrap_or_else(|| Self {
            name: if uid == 0 { "root".into() } else { uid.to_string() },
            uid,
            gid: rustix::process::getegid().as_raw(),
            home: if uid == 0 { "/root" } else { "/" }.into(),
        })
    }

    /// Whether we already have this user's id.
    pub fn is_current(&self) -> bool {
        self.uid == rustix::process::geteuid().as_raw()
    }

    /// Gives this user's ids and groups to the thread that calls it. It makes only system calls.
    fn switch(&self) -> impl Fn() -> io::Result<()> + use<> {
        let (uid, gid) = (Uid::from_raw(self.uid), Gid::from_raw(self.gid));
        let groups = memberships(&read("/etc/group"), &self.name).into_iter().map(Gid::from_raw);
        let groups = Vec::from_iter(groups.chain([gid]));
        move || {
            set_thread_groups(&groups)?;
            set_thread_res_gid(gid, gid, gid)?;
            Ok(set_thread_res_uid(uid, uid, uid)?)
        }
    }

    /// Does `work` with this user's rights. On Linux those belong to a thread, so one is spent on it.
    pub fn act<T: Send>(&self, work: impl FnOnce() -> T + Send) -> io::Result<T> {
        if self.is_current() {
            return Ok(work());
        }
        let as_the_user = || self.switch()().map(|()| work());
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, as_the_user)?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Makes `command` run with this user's ids and groups.
    #[expect(unsafe_code)]
    pub fn impersonate(&self, command: &mut Command) {
        if !self.is_current() {
            // SAFETY: between fork and exec there is one thread, and the closure allocates nothing.
            unsafe { command.pre_exec(self.switch()) };
        }
    }
}

/// The id of the group with this name or number.
pub fn group_id(name: &str) -> Option<u32> {
    let listed = records(&read("/etc/group")).find_map(|fields| match fields[..] {
        [group, _, gid, ..] if group == name => gid.parse().ok(),
        _ => None,
    });
    listed.or_else(|| name.parse().ok())
}

fn read(path: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

fn records(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.lines().filter(|line| !line.starts_with('#')).map(|line| line.split(':').collect())
}

fn accounts(passwd: &str) -> impl Iterator<Item = Account> {
    records(passwd).filter_map(|fields| {
        let [name, _, uid, gid, _, home, ..] = fields[..] else { return None };
        let (uid, gid) = (uid.parse().ok()?, gid.parse().ok()?);
        Some(Account { name: name.into(), uid, gid, home: home.into() })
    })
}

fn memberships(group: &str, user: &str) -> Vec<u32> {
    let gid = |fields: Vec<&str>| match fields[..] {
        [_, _, gid, members] if members.split(',').any(|name| name == user) => gid.parse().ok(),
        _ => None,
    };
    records(group).filter_map(gid).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_user_is_in_the_groups_that_list_the_whole_name() {
        assert_eq!(memberships("a:x:4:web,db\nb:x:5:webmaster\n#c:x:6:web\n", "web"), [4]);
    }

    proptest! {
        #[test]
        fn a_broken_line_hides_no_other(junk in "[a-z0-9:#+é]{0,30}", uid: u32) {
            let passwd = format!("{junk}\nweb:x:{uid}:7:A. Web:/srv:/bin/sh\n");
            let expected = Account { name: "web".into(), uid, gid: 7, home: "/srv".into() };
            prop_assert_eq!(accounts(&passwd).last(), Some(expected));
        }
    }
}
