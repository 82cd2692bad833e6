//! No file that a customer sends, and no reason, makes `explain` panic or hang.
#![no_main]

use ros_explain::{Reader, Templates};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut record = ros_cloud::Record::default();
    let _ = record.take_file(file);
    let Ok(templates) = Templates::of(&record, None, &Default::default()) else { return };
    ros_explain::mask(&mut record, &templates, Reader::Stranger);
    ros_explain::of_stack(&templates, &record);
    ros_explain::of_reason(&templates, &String::from_utf8_lossy(file));
});
