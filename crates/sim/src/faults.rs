//! `--fault KIND=VALUE`: what a bad network does to signals, on demand and repeatably.

use std::str::FromStr;
use std::time::Duration;

use parking_lot::Mutex;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// This share of signals meets this fate.
    Share(Fate, f64),
    Delay(Duration),
    Down(Duration),
}

/// What becomes of one request.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fate {
    Served,
    /// The connection closes, and the signal is not stored.
    Dropped,
    /// The signal is stored, and then the connection closes.
    ReplyLost,
    /// 503, and the signal is not stored.
    Error,
}

pub struct Faults {
    faults: Vec<Fault>,
    dice: Mutex<fastrand::Rng>,
}

impl FromStr for Fault {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, value) = text.split_once('=').ok_or("expected KIND=VALUE, as in drop=0.3")?;
        let duration = || ros_clock::duration::parse(value);
        let share = |fate| {
            let (number, whole) =
                value.strip_suffix('%').map_or((value, 1.0), |number| (number, 100.0));
            let share = number.trim().parse().map(|number: f64| number / whole);
            let share = share.ok().filter(|share| (0.0..=1.0).contains(share));
            share
                .map(|share| Self::Share(fate, share))
                .ok_or(format!("{kind} takes a share, such as 0.3 or 30%"))
        };
        match kind.to_ascii_lowercase().as_str() {
            "drop" => share(Fate::Dropped),
            "lose-reply" => share(Fate::ReplyLost),
            "error" => share(Fate::Error),
            "delay" => duration().map(Self::Delay),
            "down" => duration().map(Self::Down),
            _ => Err(format!("{kind:?} is none of drop, lose-reply, error, delay and down")),
        }
    }
}

impl Faults {
    pub fn new(faults: Vec<Fault>, seed: u64) -> anyhow::Result<Self> {
        let share = |fault: &Fault| if let Fault::Share(_, share) = fault { *share } else { 0.0 };
        let total: f64 = faults.iter().map(share).sum();
        anyhow::ensure!(
            total <= 1.0 + 1e-9,
            "the shares of --fault add up to {total:.2}, which is more than 1"
        );
        Ok(Self { faults, dice: Mutex::new(fastrand::Rng::with_seed(seed)) })
    }

    pub(crate) fn delay(&self) -> Option<Duration> {
        self.faults
            .iter()
            .rev()
            .find_map(|fault| if let Fault::Delay(delay) = fault { Some(*delay) } else { None })
    }

    /// The fate of a request that comes when the control plane is `age` old.
    pub(crate) fn draw(&self, age: Duration) -> Fate {
        if self.faults.iter().any(|fault| matches!(fault, Fault::Down(length) if age < *length)) {
            return Fate::Dropped;
        }
        // One throw for all kinds, so that their shares add up.
        let mut throw = self.dice.lock().f64();
        for fault in &self.faults {
            if let Fault::Share(fate, share) = fault {
                throw -= share;
                if throw < 0.0 {
                    return *fate;
                }
            }
        }
        Fate::Served
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fates(seed: u64) -> Vec<Fate> {
        let faults = ["drop=0.1", "Error=20%", "down=5s"].map(|text| text.parse().unwrap());
        let faults = Faults::new(faults.into(), seed).unwrap();
        assert_eq!(faults.draw(Duration::from_secs(4)), Fate::Dropped);
        (0..10_000).map(|_| faults.draw(Duration::from_secs(5))).collect()
    }

    #[test]
    fn a_seed_fixes_the_fates_and_shares_add_up() {
        assert!(fates(1) == fates(1) && fates(1) != fates(2));
        let count = |fate| fates(1).into_iter().filter(|it| *it == fate).count();
        assert!(
            (900..1100).contains(&count(Fate::Dropped))
                && (1850..2150).contains(&count(Fate::Error))
        );
    }

    #[test]
    fn nonsense_is_refused() {
        for bad in ["drop", "drop=30", "drop=nan", "delay=soon", "flood=1"] {
            assert!(bad.parse::<Fault>().is_err(), "{bad}");
        }
        assert!(Faults::new(vec![Fault::Share(Fate::Error, 0.6); 2], 0).is_err());
    }
}
