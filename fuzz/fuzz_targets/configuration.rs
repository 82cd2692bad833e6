//! No Terraform file or zip makes reading, evaluating or checking it panic, hang or run out of memory.
#![no_main]

use std::io;

use ros_dialects::files::{self, Folder};

/// A folder with one file in it.
struct One<'a>(&'a str, &'a [u8]);

impl Folder for One<'_> {
    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        Ok(Vec::from_iter(path.is_empty().then(|| self.0.to_owned())))
    }

    fn read(&self, _: &str, limit: usize) -> io::Result<Vec<u8>> {
        Ok(self.1[..self.1.len().min(limit)].to_vec())
    }

    fn leads_out(&self, _: &str, _: &str) -> bool {
        false
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = ros_dialects::parse_parameters("a.tfvars", bytes);
    let bundle = match bytes.first() {
        Some(b'P') => files::unzip(bytes),
        Some(b'{') => files::gather(&One("main.tf.json", bytes), None),
        _ => files::gather(&One("main.tf", bytes), None),
    };
    let template = bundle.and_then(|it| ros_dialects::open(it.as_bytes()));
    let _ = template.and_then(|it| ros_check::check(&*it, &Default::default()));
});
