//! YAML as cloud-init reads it. Scalars keep their spelling, since `0644` and `true` must reach a
//! file's mode and a shell as they were written.

use ros_yaml::{Node, Rules};

use crate::MAX_SIZE;
use crate::error::Error;

/// The Base64 text of a value with this tag stands in a map, under this key.
pub(crate) const BINARY: &str = "!!binary";

pub(crate) fn parse(data: &[u8]) -> Result<Option<Node>, Error> {
    let key_of_tag = |tag: &str| Ok((tag == BINARY).then(|| tag.to_owned()));
    let rules = Rules { max_weight: MAX_SIZE, keeps_spelling: true, key_of_tag };
    let text = str::from_utf8(data).map_err(|_| Error::NotUtf8)?;
    ros_yaml::parse(text, &rules).map_err(|it| Error::Yaml { at: it.at, why: it.message })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bracket_may_close_under_its_key() {
        let parsed = super::parse(b"runcmd:\n  - [sh, -c, 'a\n  b',\n  ]\nbootcmd: [\nls\n]\n");
        assert_eq!(parsed.unwrap().unwrap().entries().count(), 2);
    }

    #[test]
    fn aliases_and_nesting_are_bounded() {
        let level = |n: usize| format!("k{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
        let bomb = format!("k0: &a0 x\n{}", (1..20).map(level).collect::<String>());
        for (source, cause) in [(bomb, "aliases expand"), ("- ".repeat(200), "nested deeper")] {
            assert!(super::parse(source.as_bytes()).unwrap_err().to_string().contains(cause));
        }
    }
}
