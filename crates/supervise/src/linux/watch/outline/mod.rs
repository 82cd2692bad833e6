//! Where a shell script's commands stand, and what becomes of their exit status.
//!
//! Bash tells us which command it is about to run, but not whether that is part of a pipeline, or
//! the condition of an `if`.

mod builder;
mod site;

use std::ops::Range;

pub(super) use site::{Kind, Read, Site, Stage};

/// How many commands on each side of a line are searched for the one that bash has named.
const NEARBY: usize = 512;

#[derive(Default)]
pub(super) struct Outline {
    /// In the order in which they start.
    pub(super) sites: Vec<Site>,
    /// Where each element of a pipeline is that is a block, such as `{ ... }`, and can end in a pipeline.
    pub(super) blocks: Vec<Range<usize>>,
    /// Where the body of each is.
    here_documents: Vec<Range<usize>>,
    /// The line of a here-document that takes the rest of the script.
    pub(super) open_here_document: Option<u32>,
    /// How much of the script the shell can reach. A self-extracting one has more after its `exit` or `exec`.
    pub(super) length: usize,
    /// The greatest [`Site::slack`].
    slack: u32,
}

impl Outline {
    pub(super) fn of(script: &[u8]) -> Self {
        builder::outline(script)
    }

    /// The command that bash has printed as `text`, as a site of its own.
    pub(super) fn command(text: &[u8]) -> Option<Site> {
        Self::of(text).sites.into_iter().next()
    }

    /// The site that is written as `like` and that bash puts at `line`, where bash was last seen to
    /// count `lost` lines too few. Of several, it is the one at the least `distance`, and then the next
    /// after `previous`.
    pub(super) fn find(
        &self,
        like: &Site,
        (line, lost): (u32, u32),
        previous: Option<usize>,
        distance: impl Fn(&Site) -> Option<u8>,
    ) -> Option<usize> {
        let start = self.sites.partition_point(|site| site.line <= line).saturating_sub(NEARBY);
        let near = self.sites.iter().enumerate().skip(start).take(2 * NEARBY);
        let near = near.take_while(|(_, site)| site.line <= line.saturating_add(self.slack));
        let alike =
            near.filter(|(_, site)| site.key == like.key && site.bash_lines().contains(&line));
        let ranks = alike.filter_map(|(at, site)| {
            let is_exact = (site.line..=site.last_line).contains(&(line + lost.min(site.slack)));
            Some((distance(site)?, !is_exact, Some(at) <= previous, Some(at) != previous, at))
        });
        ranks.min().map(|(.., at)| at)
    }

    /// Each line that bash may give for a site that is `wanted`, once.
    pub(super) fn lines_of(&self, wanted: impl Fn(&Site) -> bool) -> impl Iterator<Item = u32> {
        let sites = self.sites.iter().filter(|site| wanted(site));
        let mut ranges: Vec<_> = sites.map(Site::bash_lines).collect();
        ranges.sort_unstable_by_key(|range| *range.start());
        let mut next = 0;
        ranges.into_iter().flat_map(move |range| {
            let first = next.max(*range.start());
            next = next.max(range.end() + 1);
            first..=*range.end()
        })
    }

    pub(super) fn has_pipelines(&self) -> bool {
        self.sites.iter().flat_map(|site| &site.stages).any(|stage| stage.of > 1)
    }

    /// Where the body of the here-document of `site` is.
    pub(super) fn input_of(&self, site: &Site) -> Option<Range<usize>> {
        self.here_documents.get(site.here_document?).cloned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each program, with `?` if it is tested, `&` in the background, and its place in a pipeline.
    fn sketch(script: &str) -> String {
        let show = |site: &Site| {
            let stages = site
                .stages
                .iter()
                .filter(|it| it.of > 1)
                .map(|stage| format!("|{}/{}", stage.index, stage.of));
            let marks = [(site.is_tested, "?"), (site.in_background, "&")];
            let marks = marks.into_iter().filter(|(holds, _)| *holds).map(|(_, mark)| mark.into());
            format!("{}:{}{}", site.line, site.program, stages.chain(marks).collect::<String>())
        };
        Outline::of(script.as_bytes()).sites.iter().map(show).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_command_has_its_line_and_its_context() {
        for (script, expected) in [
            ("a && b || c\n! d; e &", "1:a? 1:b? 1:c 2:d? 2:e&"),
            ("if a | b; then c; elif d; then :; fi", "1:a|0/2? 1:b|1/2? 1:c 1:d? 1::"),
            ("while read x\ndo\n  a\ndone <f | b", "1:read|0/2? 3:a|0/2 4:b|1/2"),
            ("f() {\n a # b | c\n}\nfunction g { b; }", "2:a 4:b"),
            ("case $x in\n(a|b) c;;\n*) d ;&\nesac; e", "1:case 2:c 3:d 4:e"),
            ("x=$(a | b); c \"$(d ')')\" `e`", "1: 1:a|0/2 1:b|1/2 1:c 1:d? 1:e?"),
            ("cat <<-'E' | a\n\tb |\n\tE\nc <<<x 2>&1 <(d)", "1:cat|0/2 1:a|1/2 4:c 4:d&"),
            ("[[ a < b || c =~ (d|e) ]] && ((x<<2)); y=(1\n2) z", "1:test? 1:((...)) 1:z"),
            ("A=1 sudo -E env B=2 nohup /opt/'a b' -p", "1:a b"),
            ("sudo -u root a; sudo --weird b; timeout 5 c; exec >f", "1:a 1:sudo 1:c 1:exec"),
        ] {
            assert_eq!(sketch(script), expected, "{script}");
        }
    }

    #[test]
    fn what_follows_a_last_exit_is_not_read() {
        let outline = Outline::of(b"a\nexit 0\n<<payload");
        assert_eq!((outline.length, outline.open_here_document), (8, None));
        assert_eq!(Outline::of(b"a && exit 0\ncat <<payload\n").open_here_document, Some(2));
    }

    proptest! {
        #[test]
        fn any_text_gives_sites_in_order(
            script in "([a\n ;&|(){}<>'\"`$\\\\#=!]|if |then |case |in |do |for |\\[\\[ |é){0,40}",
        ) {
            prop_assert!(Outline::of(script.as_bytes()).sites.is_sorted_by_key(|site| site.line));
        }
    }
}
