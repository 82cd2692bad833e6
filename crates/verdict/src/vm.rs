//! What a virtual machine lacked. That is little, but its commands are not followed, so this goes by
//! what the host as a whole has tried and said.

use ros_model::{Lack, Server};
use ros_shell::programs::{DEBIAN_PACKAGE_MANAGERS, FETCHERS, RPM_PACKAGE_MANAGERS};

use crate::messages::way_out_in;

/// The keys of a cloud-config that reach servers which it need not name.
const FETCHING_KEYS: [&str; 3] = ["packages", "package_update", "package_upgrade"];

pub(crate) struct Evidence<'a> {
    pub server: &'a Server,
    /// Of all its scripts, since an earlier one may have failed to install what a later one needs.
    pub text: &'a str,
    pub output: &'a str,
    /// What it has tried to reach. `None` if it has a way out.
    pub refused: Option<&'a [String]>,
}

impl Evidence<'_> {
    pub(crate) fn lack(&self) -> Option<Lack> {
        self.other_system().or_else(|| self.way_out())
    }

    fn other_system(&self) -> Option<Lack> {
        let is_missing = |name: &&str| {
            ["command not found", "not found", "No such file or directory"]
                .iter()
                .any(|how| self.output.contains(&format!(" {name}: {how}")))
        };
        let name =
            DEBIAN_PACKAGE_MANAGERS.iter().chain(RPM_PACKAGE_MANAGERS.iter()).find(is_missing)?;
        let is_deb = DEBIAN_PACKAGE_MANAGERS.has(name);
        // Then the real server lacks it too.
        let is_wrong_on_ros = self.server.known_image().is_some_and(|it| it.is_debians() != is_deb);
        let others = if is_deb { RPM_PACKAGE_MANAGERS } else { DEBIAN_PACKAGE_MANAGERS };
        let serves_both = others.iter().any(|it| self.mentions(it));
        (!is_wrong_on_ros && !serves_both).then(|| Lack::OtherSystem(name.into()))
    }

    /// The system's own services try the internet too, and that excuses nothing.
    fn way_out(&self) -> Option<Lack> {
        let (refused, text) = (self.refused?, self.text.to_lowercase());
        let fetches = || FETCHERS.iter().chain(FETCHING_KEYS).any(|it| self.mentions(it));
        let named = refused.iter().find(|it| text.contains(*it));
        let tried = named.or_else(|| refused.last().filter(|_| fetches()));
        way_out_in(self.output).or(tried.map(|it| Lack::WayOut(format!("tried to reach {it}"))))
    }

    fn mentions(&self, word: &str) -> bool {
        let is_between = |it: char| !it.is_alphanumeric() && !"-_.".contains(it);
        let code = self.text.lines().filter(|line| !line.trim_start().starts_with('#'));
        code.flat_map(|line| line.split(is_between)).any(|it| it == word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lack(image: &str, text: &str, output: &str, refused: Option<&[String]>) -> Option<Lack> {
        let server =
            Server { image: image.into(), owner: Some(Default::default()), ..Server::default() };
        Evidence { server: &server, text, output, refused }.lack()
    }

    #[test]
    fn a_missing_package_manager_excuses_only_a_script_whose_own_image_may_have_it() {
        let (said, yum) = ("sh: 1: yum: not found", Some(Lack::OtherSystem("yum".into())));
        assert_eq!(lack("centos_7", "yum install a", said, None), yum);
        assert_eq!(lack("m-custom", "yum install a", said, None), yum);
        assert_eq!(lack("debian_12", "yum install a", said, None), None);
        assert_eq!(lack("centos_7", "yum install a || apt-get install a", said, None), None);
    }

    #[test]
    fn a_refused_request_excuses_only_a_host_whose_scripts_may_have_made_it() {
        let refused = ["example.com".to_owned(), "mirror.test".to_owned()];
        let offline = |text, output| lack("debian_12", text, output, Some(&refused));
        let tried = |name| Some(Lack::WayOut(format!("tried to reach {name}")));
        assert_eq!(offline("curl -sf https://Example.com/a", ""), tried("example.com"));
        assert_eq!(offline("apt-get install a >log 2>&1", ""), tried("mirror.test"));
        assert_eq!(offline("# go on\ncat /etc/yum.conf", "No such file"), None);
        let said = "Could not resolve host: a.test";
        assert_eq!(offline("./fetch", said), Some(Lack::WayOut(format!("said \"{said}\""))));
        assert_eq!(lack("debian_12", "./fetch", said, None), None);
    }
}
