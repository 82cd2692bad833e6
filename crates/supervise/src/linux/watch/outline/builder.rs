//! Makes the outline from a script's structure.

use std::ops::Range;

use ros_shell::{
    Chain, Command, Form, Lines, List, Piece, PieceKind, Pipeline, Reader, Span, Word,
};

use super::{Kind, Outline, Read, Site, Stage};

pub(super) fn outline(script: &[u8]) -> Outline {
    let mut builder = Builder {
        script,
        lines: Lines::of(script),
        outline: Outline { length: script.len(), ..Outline::default() },
        pipelines: 0,
        host: None,
        latest: Vec::new(),
        was_a_pipeline: false,
        first_subshell: None,
        last_pipelines: 0,
    };
    let mut reader = Reader::new(script);
    while let Some(chain) = reader.next() {
        let first = builder.outline.sites.len();
        builder.chain(&chain);
        let end = chain.commands().next_back().map_or(0, |last| last.next);
        // After a subshell that it has not waited for at once, bash 5.2 counts on from that one's line.
        if let Some(line) = builder.first_subshell.take() {
            builder.outline.slack += builder.lines.line(end) - line;
        }
        if builder.ends_the_script(&chain, first) && !reader.expects_a_here_document() {
            builder.outline.length = end;
            break;
        }
    }
    let Builder { mut outline, lines, .. } = builder;
    let documents = reader.into_notes().here_documents;
    outline.open_here_document = documents.iter().find(|it| it.is_open).map(|it| lines.line(it.at));
    outline.here_documents = documents.into_iter().map(|it| it.body).collect();
    outline
}

struct Builder<'a> {
    script: &'a [u8],
    lines: Lines,
    outline: Outline,
    /// How many forks have been numbered.
    pipelines: usize,
    /// The command whose words are being read.
    host: Option<usize>,
    /// The commands whose statuses `$?` and `PIPESTATUS` would give here.
    latest: Vec<usize>,
    /// The latest pipeline had several elements.
    was_a_pipeline: bool,
    /// The last line of the first `( ... )` in the latest outermost command.
    first_subshell: Option<u32>,
    /// How many lists have ended in a pipeline of several elements.
    last_pipelines: usize,
}

impl Builder<'_> {
    /// Whether the outermost `chain`, whose first site is `first`, is an `exit` or an `exec` of a program.
    fn ends_the_script(&self, chain: &Chain, first: usize) -> bool {
        let mut commands = chain.commands();
        let (Some(only), None, false) = (commands.next(), commands.next(), chain.in_background)
        else {
            return false;
        };
        match only.words().first().map(|word| &self.script[word.span.clone()]) {
            Some(b"exit") => true,
            // With no program, `exec` only redirects.
            Some(b"exec") => self.outline.sites[first].program != "exec",
            _ => false,
        }
    }

    /// Gives the sites that `add` has added.
    fn added_by(&mut self, add: impl FnOnce(&mut Self)) -> Range<usize> {
        let start = self.outline.sites.len();
        add(self);
        start..self.outline.sites.len()
    }

    fn mark(&mut self, range: Range<usize>, mark: impl FnMut(&mut Site)) {
        self.outline.sites[range].iter_mut().for_each(mark);
    }

    fn put_in_background(&mut self, range: Range<usize>) {
        self.mark(range, |site| (site.in_background, site.is_launched) = (true, false));
    }

    fn chains(&mut self, list: &List) -> Range<usize> {
        self.added_by(|builder| list.chains.iter().for_each(|chain| builder.chain(chain)))
    }

    /// A list that runs in the shell around it.
    fn list(&mut self, list: &List) -> Range<usize> {
        let sites = self.chains(list);
        self.last_pipelines += usize::from(self.was_a_pipeline);
        sites
    }

    /// `sites` are those of `branch`.
    fn mark_a_way_out(&mut self, branch: &List, sites: Range<usize>) {
        let last = branch.chains.last().and_then(|it| it.commands().next()?.words().first());
        if last.is_some_and(|it| &self.script[it.span.clone()] == b"exit") {
            self.mark(sites, |site| site.is_on_the_way_out = true);
        }
    }

    fn branch(&mut self, list: &List) {
        let sites = self.list(list);
        self.mark_a_way_out(list, sites);
    }

    fn condition(&mut self, list: &List) -> Range<usize> {
        let sites = self.list(list);
        self.mark(sites.clone(), |site| site.is_tested = true);
        sites
    }

    fn subshell(&mut self, list: &List, host: Option<usize>) -> Range<usize> {
        let (sites, closing) = (self.chains(list), self.lines.line(list.span.end));
        let stage = Stage { pipeline: self.pipelines, index: 0, of: 1, host };
        self.pipelines += 1;
        self.mark(sites.clone(), |site| {
            site.reach = site.reach.max(closing);
            site.stages.push(stage);
        });
        sites
    }

    fn chain(&mut self, chain: &Chain) {
        let start = self.outline.sites.len();
        for (index, pipeline) in chain.pipelines.iter().enumerate() {
            let sites = self.added_by(|builder| builder.pipeline(pipeline));
            if let (1.., Form::Group(branch)) = (index, &pipeline.commands[0].form) {
                self.mark_a_way_out(branch, sites.clone());
            }
            if let Some(next) = chain.pipelines.get(index + 1) {
                self.mark_as_tested_by(sites, next);
            }
        }
        if chain.in_background {
            self.put_in_background(start..self.outline.sites.len());
            if chain.pipelines.len() == 1 {
                self.latest.iter().for_each(|&at| self.outline.sites[at].is_launched = true);
            }
        }
    }

    /// `|| true` lets the whole pipeline fail. Any other test sees only how it ends.
    fn mark_as_tested_by(&mut self, sites: Range<usize>, next: &Pipeline) {
        let first_word = next.commands[0].words().first().map(|it| &self.script[it.span.clone()]);
        let forgives = matches!(first_word, Some(b"true" | b":")) && !next.is_negated;
        for at in sites {
            let site = &mut self.outline.sites[at];
            let is_early =
                self.latest.contains(&at) && site.stages.iter().any(|it| it.index + 1 < it.of);
            site.is_behind_a_test = is_early && !forgives;
            site.is_tested |= !site.is_behind_a_test;
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline) {
        let (start, of) = (self.outline.sites.len(), pipeline.commands.len());
        let (mut elements, mut simple) = (Vec::new(), Vec::new());
        for command in &pipeline.commands {
            let last_pipelines = self.last_pipelines;
            elements.push(self.added_by(|builder| simple.extend(builder.command(command))));
            // The condition of a `while` runs after its body's last pipeline.
            let is_a_block = matches!(
                command.form,
                Form::Group(_)
                    | Form::Case { .. }
                    | Form::For { .. }
                    | Form::ArithmeticFor { .. }
                    | Form::If { .. }
            );
            if of > 1 && is_a_block && self.last_pipelines > last_pipelines {
                self.outline.blocks.push(command.span.clone());
            }
        }
        self.was_a_pipeline = of > 1;
        if of > 1 {
            let number = self.pipelines;
            self.pipelines += 1;
            for (index, element) in elements.into_iter().enumerate() {
                let stage = Stage { pipeline: number, index, of, host: None };
                self.mark(element, |site| site.stages.push(stage));
            }
            simple.iter().for_each(|&at| self.outline.sites[at].is_element = true);
        }
        if pipeline.is_negated {
            let all = start..self.outline.sites.len();
            self.mark(all, |site| (site.is_tested, site.is_negated) = (true, true));
        }
        self.latest = simple;
    }

    /// Gives its site if it is a simple command.
    fn command(&mut self, command: &Command) -> Option<usize> {
        let targets = || command.redirections.iter().map(|it| &it.target);
        match &command.form {
            Form::Simple(_) if command.is_empty() => self.latest.clear(),
            Form::Simple(words) => {
                let names = Vec::from_iter(words.iter().map(|it| &self.script[it.span.clone()]));
                let mut all = Vec::from_iter(words.iter().chain(targets()));
                all.sort_unstable_by_key(|word| word.span.start);
                let at = self.site(command.span.clone(), command.next, &names, &all);
                let mut documents = command.redirections.iter().filter_map(|it| it.here_document);
                self.outline.sites[at].here_document = documents.next_back();
                return Some(at);
            }
            Form::Test(words) => self.keyword_site("[[", command.span.clone(), words),
            Form::Arithmetic(sum) => self.keyword_site("((", sum.span.clone(), [sum]),
            Form::Group(list) => _ = self.list(list),
            Form::Subshell(list) => {
                self.subshell(list, None);
                let after = self.script.get(list.span.end + 1..).unwrap_or_default();
                if after.trim_ascii_start().first().is_some_and(|it| b"|&<>0123456789".contains(it))
                {
                    self.first_subshell.get_or_insert(self.lines.line(list.span.end));
                }
            }
            Form::If { arms, otherwise } => {
                for (condition, body) in arms {
                    self.condition(condition);
                    self.branch(body);
                }
                otherwise.iter().for_each(|body| self.branch(body));
            }
            Form::While { is_until, condition, body } => {
                let is_negated =
                    condition.chains.first().is_some_and(|it| it.pipelines[0].is_negated);
                let sites = self.condition(condition);
                self.mark(sites, |site| site.ends_a_loop |= !is_until && !is_negated);
                self.list(body);
            }
            Form::For { name, values, body } => {
                let head = name.span.start..values.last().unwrap_or(name).span.end;
                let is_select = self.script[command.span.start] == b's';
                self.keyword_site(if is_select { "select" } else { "for" }, head, values);
                self.list(body);
            }
            Form::ArithmeticFor { head, body } => {
                self.keyword_site("((", head.span.clone(), [head]);
                self.list(body);
            }
            Form::Case { word, arms } => {
                self.keyword_site("case", word.span.clone(), [word]);
                for arm in arms {
                    arm.patterns.iter().for_each(|pattern| self.pieces(&pattern.pieces));
                    self.list(&arm.body);
                }
            }
            Form::Function { body, .. } => {
                self.latest.clear();
                self.command(body);
            }
        }
        let sites = self.added_by(|builder| targets().for_each(|it| builder.pieces(&it.pieces)));
        self.mark(sites, |site| site.is_tested = true);
        None
    }

    /// Adds the commands in the substitutions among `pieces`.
    fn pieces(&mut self, pieces: &[Piece]) {
        for piece in pieces {
            match &piece.kind {
                PieceKind::Substitution(list) => _ = self.subshell(list, self.host),
                PieceKind::Process(list) => {
                    let sites = self.subshell(list, self.host);
                    self.put_in_background(sites);
                }
                PieceKind::DoubleQuoted(inner)
                | PieceKind::Parameter(inner)
                | PieceKind::Arithmetic(inner)
                | PieceKind::Brackets(inner) => self.pieces(inner),
                _ => {}
            }
        }
    }

    fn keyword_site<'w>(
        &mut self,
        keyword: &str,
        span: Span,
        words: impl IntoIterator<Item = &'w Word>,
    ) {
        self.site(span.clone(), span.end, &[keyword.as_bytes()], &Vec::from_iter(words));
    }

    /// Adds the command that is named by `names`, and those inside its `words`. Its last line holds `end`.
    fn site(&mut self, span: Span, end: usize, names: &[&[u8]], words: &[&Word]) -> usize {
        let (at, before) = (self.outline.sites.len(), std::mem::take(&mut self.latest));
        let (line, last_line) = (self.lines.line(span.start), self.lines.line(end));
        let text = &self.script[span.clone()];
        let mut site =
            Site { line, last_line, reach: last_line, span, host: self.host, ..Site::default() };
        site.name(names);
        let (kind, only_prints) = (site.kind, matches!(site.program.as_str(), "echo" | "printf"));
        self.outline.sites.push(site);

        let outer = self.host.replace(at);
        let inner = self.added_by(|builder| words.iter().for_each(|it| builder.pieces(&it.pieces)));
        self.host = outer;
        if !inner.is_empty() {
            self.outline.slack += last_line - line;
        }
        // Bash prints a substitution afresh, with lines of its own, and counts those.
        let (reach, slack) = (2 * last_line - line + 3 * inner.len() as u32, self.outline.slack);
        self.outline.sites[at].slack = slack;
        self.mark(inner, |inner| {
            (inner.reach, inner.slack) = (inner.reach.max(reach), slack);
            inner.is_tested |= kind != Kind::Assignment && !inner.in_background;
        });

        let mentions = |word: &[u8]| text.windows(word.len()).any(|window| window == word);
        let read = match () {
            () if only_prints => Read::None,
            () if mentions(b"PIPESTATUS") => Read::All,
            () if mentions(b"$?") || mentions(b"${?}") => Read::Last,
            () => Read::None,
        };
        before.into_iter().for_each(|earlier| self.outline.sites[earlier].read = read);
        at
    }
}
