//! What the soak reads, and the verdict on each gauge.

use std::fs;
use std::path::{Path, PathBuf};

use crate::measure::proc_field;

/// How far a gauge may rise from its early figure to its late one, beyond its noise.
#[derive(Clone, Copy)]
pub(super) enum Growth {
    Flat,
    /// It holds something of each item for longer than the soak lasts.
    Each {
        items: usize,
        kilobytes: f64,
    },
    /// It fills to this many kB, and is then used again from its start.
    UpTo(f64),
}

impl Growth {
    pub(super) fn each(items: usize, kilobytes: f64) -> Self {
        Self::Each { items, kilobytes }
    }
}

#[derive(Clone, Copy)]
struct Sample {
    /// From 0 at the start of the run to 1 at its end.
    progress: f64,
    value: f64,
    growth: Growth,
}

struct Gauge {
    name: String,
    /// A rise of this much, or of a twentieth, says nothing.
    noise: f64,
    samples: Vec<Sample>,
}

impl Gauge {
    fn peak(&self, quarter: u8) -> Sample {
        let is_in = |sample: &&Sample| ((sample.progress * 4.0) as u8).min(3) == quarter;
        let peak = self.samples.iter().filter(is_in).max_by(|a, b| a.value.total_cmp(&b.value));
        *peak.expect("the machine has time for a reading in each quarter of the run")
    }

    /// The highest late figure that is no leak.
    fn allowed(&self) -> f64 {
        let (early, late) = (self.peak(1), self.peak(3));
        let flat = early.value + self.noise.max(early.value / 20.0);
        match (early.growth, late.growth) {
            (Growth::Each { items: before, .. }, Growth::Each { items, kilobytes }) => {
                flat + (items - before) as f64 * kilobytes
            }
            (_, Growth::UpTo(bound)) => bound,
            _ => flat,
        }
    }
}

#[derive(Default)]
pub(super) struct Readings {
    gauges: Vec<Gauge>,
    progress: f64,
}

impl Readings {
    pub(super) fn at(&mut self, progress: f64) -> &mut Self {
        self.progress = progress;
        self
    }

    /// Reads the sum over `pids`. Only memory may grow.
    pub(super) fn process(&mut self, name: &str, pids: &[u32], memory: Growth) {
        let sum =
            |read: &dyn Fn(u32) -> usize| pids.iter().map(|pid| read(*pid)).sum::<usize>() as f64;
        let kilobytes = sum(&|pid| status(pid, "RssAnon"));
        self.add(format!("{name}, private memory, kB"), kilobytes, 512.0, memory);
        for (what, count) in [
            ("descriptors", sum(&|pid| descriptors(pid).count())),
            ("file watches", sum(&watches)),
            ("threads", sum(&|pid| status(pid, "Threads"))),
        ] {
            self.add(format!("{name}, {what}"), count, 4.0, Growth::Flat);
        }
    }

    pub(super) fn disk(&mut self, folder: &Path) -> Disk<'_> {
        Disk { files: files(folder), readings: self }
    }

    /// Prints a table, and says whether every gauge is within what it is allowed.
    pub(super) fn report(&self) -> bool {
        println!("| Gauge | Early | Middle | Late | Allowed |\n|---|--:|--:|--:|--:|");
        let mut is_flat = true;
        for gauge in &self.gauges {
            let [early, middle, late] = [1, 2, 3].map(|quarter| gauge.peak(quarter).value);
            let (name, allowed) = (&gauge.name, gauge.allowed());
            let verdict = if late <= allowed { "" } else { " **exceeded**" };
            println!("| {name} | {early:.0} | {middle:.0} | {late:.0} | {allowed:.0}{verdict} |");
            is_flat &= late <= allowed;
        }
        is_flat
    }

    fn add(&mut self, name: String, value: f64, noise: f64, growth: Growth) {
        let sample = Sample { progress: self.progress, value, growth };
        match self.gauges.iter_mut().find(|gauge| gauge.name == name) {
            Some(gauge) => gauge.samples.push(sample),
            None => self.gauges.push(Gauge { name, noise, samples: vec![sample] }),
        }
    }
}

/// The files of a folder that no gauge has counted yet, with their lengths.
pub(super) struct Disk<'a> {
    files: Vec<(PathBuf, u64)>,
    readings: &'a mut Readings,
}

impl Disk<'_> {
    /// `has` is given a file's path and its name.
    pub(super) fn part(&mut self, name: &str, growth: Growth, has: impl Fn(&Path, &str) -> bool) {
        let taken = self.files.extract_if(.., |(path, _)| {
            has(path, &path.file_name().unwrap_or_default().to_string_lossy())
        });
        let kilobytes = taken.map(|(_, length)| length).sum::<u64>() as f64 / 1024.0;
        self.readings.add(format!("{name}, kB"), kilobytes, 32.0, growth);
    }
}

fn files(folder: &Path) -> Vec<(PathBuf, u64)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let within = |entry: fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => files(&entry.path()),
        Ok(found) => vec![(entry.path(), found.len())],
        Err(_) => Vec::new(),
    };
    entries.flat_map(within).collect()
}

fn status(pid: u32, field: &str) -> usize {
    let value = proc_field(&format!("/proc/{pid}/status"), field);
    value.and_then(|value| value.parse().ok()).unwrap_or_else(|| panic!("process {pid} has died"))
}

fn descriptors(pid: u32) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(format!("/proc/{pid}/fdinfo")).expect("the process is running").flatten()
}

fn watches(pid: u32) -> usize {
    let described = descriptors(pid).filter_map(|entry| fs::read_to_string(entry.path()).ok());
    described.map(|text| text.matches("inotify wd:").count()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(value: impl Fn(usize) -> f64, growth: impl Fn(usize) -> Growth) -> bool {
        let mut readings = Readings::default();
        for step in 0..100 {
            readings.at(step as f64 / 100.0).add("it".into(), value(step), 4.0, growth(step));
        }
        readings.report()
    }

    #[test]
    fn warming_up_and_noise_pass_and_a_steady_rise_does_not() {
        assert!(passes(|step| (step.min(25) + step % 3) as f64, |_| Growth::Flat));
        assert!(!passes(|step| step as f64 / 10.0, |_| Growth::Flat));
        assert!(passes(|step| step as f64, |step| Growth::each(step, 1.0)));
        assert!(!passes(|step| step as f64 * 2.0, |step| Growth::each(step, 1.0)));
        assert!(!passes(|step| step as f64, |_| Growth::UpTo(90.0)));
    }
}
