//! What `fix` says of each script, and of all of them.

use ros_fix::{Fixed, Outcome, ScriptReport};
use ros_model::Position;
use ros_model::text::count;

use crate::commands::annotations::annotation;
use crate::commands::template_file::TemplateFile;

#[derive(Default)]
pub(super) struct Tally {
    /// Nothing is to change, so it says how things are, and not how they would be.
    pub only_checks: bool,
    pub templates: usize,
    pub changed_files: usize,
    /// The scripts whose guard is added, renewed or removed.
    changed_scripts: usize,
    guarded: usize,
    pub left_alone: usize,
    /// One for each of those.
    pub annotations: String,
    pub unreadable: usize,
    has_a_script_with_no_handle: bool,
}

impl Tally {
    /// Gives a line for each script and each fix.
    pub(super) fn add(&mut self, file: &TemplateFile, fixed: &Fixed) -> String {
        self.templates += 1;
        let locate = |line| file.locate(Position { line, column: 1 });
        let place = |line| {
            let (path, position) = locate(line);
            format!("{}:{}", path.display(), position.line)
        };
        let mut text = String::from_iter(
            fixed.corrections.iter().map(|it| format!("{}: {it}\n", place(it.line))),
        );
        for script in &fixed.scripts {
            let (resource, said) = (&script.resource, said(script, self.only_checks));
            text += &format!("{}: {resource}: {said}\n", place(script.line));
            for line in &script.dropped {
                text += &format!("  this line was added to its guard, and goes with it: {line}\n");
            }
            for (line, name) in &script.made_fatal {
                text += &format!(
                    "  {}: `{name}` often fails with no harm done, and now stops the script; if it may, add `|| true`\n",
                    place(*line)
                );
            }
            let left_alone = self.left_alone;
            match script.outcome {
                Outcome::LeftAlone(_) => self.left_alone += 1,
                Outcome::NotAwaited | Outcome::HadNoGuard | Outcome::Removed => {}
                Outcome::Guarded { .. } if self.only_checks => self.left_alone += 1,
                _ if !script.unguarded.is_empty() => self.left_alone += 1,
                _ => self.guarded += 1,
            }
            if self.left_alone > left_alone {
                let (path, at) = locate(script.line);
                let path = path.strip_prefix(".").unwrap_or(&path).display();
                self.annotations += &annotation(
                    "error",
                    &[("file", &path), ("line", &at.line), ("title", &"guard")],
                    &format!("{resource}: {said}"),
                );
            }
            if let Outcome::Guarded { has_no_handle: true, .. } = script.outcome {
                self.has_a_script_with_no_handle = true;
            }
            if matches!(script.outcome, Outcome::Guarded { .. } | Outcome::Removed) {
                self.changed_scripts += 1;
            }
        }
        text
    }

    pub(super) fn summary(&self, is_written: bool, removes: bool) -> String {
        let mut text = String::new();
        if self.has_a_script_with_no_handle {
            text += "note: a Sync command with no handle names its step in its output, and ROS may not show that in the stack's reason; --add-wait puts it there\n";
        }
        if self.changed_scripts > 0 && !self.only_checks {
            text += "note: when a live stack is updated, a changed command runs again, and changed user data may reboot its server\n";
        }
        let changes = match self.changed_files {
            0 => "nothing to change".into(),
            files if is_written => format!("{} changed", count(files, "file")),
            _ => "--write makes the changes".into(),
        };
        let scripts = match removes {
            true => format!("{} removed", count(self.changed_scripts, "guard")),
            false => format!("{} guarded", count(self.guarded, "script")),
        };
        format!(
            "{text}{}: {scripts}, {} not; {changes}",
            count(self.templates, "template"),
            self.left_alone
        )
    }
}

fn said(script: &ScriptReport, only_checks: bool) -> String {
    let mut text = match &script.outcome {
        Outcome::Guarded { renewed: None, .. } if only_checks => "has no guard".into(),
        Outcome::Guarded { renewed: Some(why), .. } if only_checks => {
            format!("its guard must be renewed ({why})")
        }
        Outcome::Guarded { renewed, deadline, notes, .. } => {
            let what = renewed.as_ref().map_or("guarded".into(), |why| format!("renewed ({why})"));
            let notes = String::from_iter(notes.iter().map(|note| format!("\n  note: {note}")));
            format!("{what}, {deadline}{notes}")
        }
        Outcome::AlreadyGuarded => "already guarded".into(),
        Outcome::NotAwaited => "needs no guard, since the stack does not wait for it".into(),
        Outcome::LeftAlone(why) => return format!("NOT guarded: {why}"),
        Outcome::Removed => "its guard is removed".into(),
        Outcome::HadNoGuard => "has no guard".into(),
    };
    text.extend(script.unguarded.iter().map(|it| format!("\n  NOT guarded {it}")));
    text
}
