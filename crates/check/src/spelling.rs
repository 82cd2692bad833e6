//! Tells a slip of the hand from a name that may be newer than our table.

use ros_model::spelling::closest;

use crate::finding::Severity;

/// The known name that an unknown one is most like.
pub(crate) struct Nearest<'a> {
    pub name: &'a str,
    /// Whether ROS is most unlikely ever to have both.
    is_slip: bool,
}

impl<'a> Nearest<'a> {
    pub(crate) fn among(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let known = Vec::from_iter(known);
        // A name of three letters is too short for `closest` to allow it any edit.
        let slip = known.iter().copied().filter(|name| is_slip(written, name));
        match slip.min_by_key(|name| !name.eq_ignore_ascii_case(written)) {
            Some(name) => Some(Self { name, is_slip: true }),
            None => closest(written, known).map(|name| Self { name, is_slip: false }),
        }
    }

    /// Likewise for `ALIYUN::Service::Name`. A new service is often one letter from an old one, as
    /// NLB is from SLB, so there only a long name or a swap of two letters counts as a slip.
    pub(crate) fn type_among(written: &str, known: impl Iterator<Item = &'a str>) -> Option<Self> {
        let nearest = Self::among(written, known)?;
        let letters = |name: &str| {
            let service = name.split("::").nth(1).unwrap_or_default();
            let mut letters = service.to_ascii_lowercase().into_bytes();
            letters.sort_unstable();
            letters
        };
        let (ours, theirs) = (letters(nearest.name), letters(written));
        let may_be_new = written.matches("::").count() == 2 && ours != theirs && ours.len() < 5;
        Some(Self { is_slip: nearest.is_slip && !may_be_new, ..nearest })
    }

    pub(crate) fn doubted(self) -> Self {
        Self { is_slip: false, ..self }
    }
}

/// The severity of an unknown name, and the help for it.
pub(crate) fn judge(nearest: Option<&Nearest>) -> (Severity, String) {
    const OR_NEW: &str = "if ROS has added the name lately, allow this rule";
    match nearest {
        Some(Nearest { name, is_slip: true }) => (Severity::Error, format!("did you mean {name}?")),
        Some(Nearest { name, .. }) => {
            (Severity::Warning, format!("did you mean {name}? Or, {OR_NEW}"))
        }
        None => (Severity::Warning, format!("look it up in ROS's documentation; {OR_NEW}")),
    }
}

/// Whether the names differ by letter case and by at most one edit. ROS's own names do come in
/// pairs that differ by a plural, a number, a `_` or a word's first letter, so those edits do not count.
fn is_slip(written: &str, known: &str) -> bool {
    if written.len().abs_diff(known.len()) > 1 {
        return false;
    }
    let (written, known) = (written.as_bytes(), known.as_bytes());
    let same = |(a, b): &(&u8, &u8)| a.eq_ignore_ascii_case(b);
    let start = written.iter().zip(known).take_while(same).count();
    let (written, known) = (&written[start..], &known[start..]);
    let end = written.iter().rev().zip(known.iter().rev()).take_while(same).count();
    match (&written[..written.len() - end], &known[..known.len() - end]) {
        ([], []) => true,
        ([one], []) | ([], [one]) => {
            !(one.is_ascii_digit() || *one == b'_' || (*one == b's' && end == 0))
        }
        ([a], [b]) => {
            let both = |test: fn(&u8) -> bool| test(a) && test(b);
            !both(u8::is_ascii_digit) && !both(u8::is_ascii_uppercase)
        }
        ([a, b], [c, d]) => same(&(a, d)) && same(&(b, c)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use ros_template::inspect::Schema;

    use super::*;

    #[test]
    fn a_slip_is_one_edit_that_makes_no_likely_name() {
        for written in ["userdata", "UserDate", "UsrData", "UserDatta", "UesrData"] {
            assert!(is_slip(written, "UserData"), "{written}");
        }
        for written in
            ["UserDatas", "UserData2", "UserMata", "User_Data", "UsrDate", "User", "用户Data"]
        {
            assert!(!is_slip(written, "UserData"), "{written}");
        }
    }

    /// How the table ages: each name in turn is taken to be one that it does not have yet.
    #[test]
    fn few_real_names_would_be_taken_for_slips() {
        let types = Vec::from_iter(Schema::types());
        let schemas = types.iter().filter_map(|name| Schema::of(name));
        let lists = schemas.flat_map(|it| [it.keys(""), it.attributes()]).flatten();
        let (mut all, mut taken) = (0, Vec::new());
        for names in lists.map(|names| Vec::from_iter(names.all())) {
            all += names.len();
            let is_taken = |name: &&&str| names.iter().any(|it| it != *name && is_slip(name, it));
            taken.extend(names.iter().filter(is_taken).copied());
        }
        println!("{} of {all} properties and attributes: {taken:?}", taken.len());
        assert!(taken.len() * 200 < all);
    }
}
