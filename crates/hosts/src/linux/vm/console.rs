//! What a virtual machine prints on its first serial port, and what that says of its boot.

use std::time::Duration;

use ros_link::layout::VM_SETUP_FAILED;
use ros_model::text::{last_lines, printable};

/// The end of it is kept.
const KEPT: usize = 256 << 10;
const SHOWN_LINES: usize = 12;

const NO_BOOT: &str = "does not boot";
/// Each with how long the boot may still come right, and what is wrong with the image if it does not.
const SIGNS: [(&str, u64, &str); 9] = [
    ("No bootable device", 1, "does not boot: it has no boot loader for a BIOS"),
    ("grub rescue>", 1, NO_BOOT),
    ("grub> ", 1, NO_BOOT),
    ("error: out of memory", 1, "does not boot in so little memory. --memory MIB gives more"),
    ("Kernel panic", 2, NO_BOOT),
    ("(initramfs) ", 1, NO_BOOT),
    ("emergency mode", 5, NO_BOOT),
    (
        VM_SETUP_FAILED,
        1,
        "cannot run our programs. Those of scripts/build are static, and run on any",
    ),
    // Logins wait for the stage of cloud-init that starts us.
    (" login: ", 20, "has no cloud-init that reads a NoCloud disk and its vendor data"),
];

#[derive(Default)]
pub(super) struct Console(Vec<u8>);

impl Console {
    /// Gives a sign of trouble in the new bytes: how long to wait, and what is then wrong with the image.
    pub(super) fn add(&mut self, bytes: &[u8]) -> Option<(Duration, &'static str)> {
        // A sign may have begun before them.
        let start = self.0.len().saturating_sub(VM_SETUP_FAILED.len());
        self.0.extend(bytes);
        let new = String::from_utf8_lossy(&self.0[start..]);
        let sign = SIGNS.into_iter().find(|(sign, ..)| new.contains(sign));
        if self.0.len() > 2 * KEPT {
            self.0.drain(..self.0.len() - KEPT);
        }
        sign.map(|(_, seconds, what)| (Duration::from_secs(seconds), what))
    }

    pub(super) fn text(&self) -> String {
        printable(&String::from_utf8_lossy(&self.0))
    }

    /// To follow a sentence.
    pub(super) fn ending(&self) -> String {
        let text = self.text();
        match last_lines(&text, SHOWN_LINES) {
            lines if lines.is_empty() => "Its console is empty".into(),
            lines => lines
                .iter()
                .fold("Its console ends with:".into(), |all, it| all + "\n  " + it.trim()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_is_seen_however_it_is_cut_and_however_much_came_before() {
        let mut console = Console::default();
        assert!((0..1000).all(|_| console.add(&[b'x'; 1000]).is_none()));
        let signs = b"\r\n\x1b[0mdebian login: ".map(|byte| console.add(&[byte]));
        assert!(signs.last().unwrap().unwrap().1.contains("no cloud-init"));
        assert!(console.0.len() <= 2 * KEPT && console.ending().ends_with("x\n  debian login:"));
    }
}
