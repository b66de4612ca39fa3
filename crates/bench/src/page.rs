//! `docs/performance.md`. Each suite owns the section under its title, and the rest is kept.

use std::fs;
use std::path::Path;

use crate::measure::proc_field;
use crate::suites::Suite;
use crate::table::Table;

pub(crate) fn section(suite: &Suite, table: &Table) -> String {
    let Suite { name, title, method, .. } = suite;
    let today = jiff::Timestamp::now().strftime("%Y-%m-%d");
    format!(
        "## {title}\n\n{table}\n{}\n\nMeasured on {today} by `cargo run --release -p heeler-bench -- {name}`, on {}.\n",
        method.trim(),
        hardware()
    )
}

pub(crate) fn replace_section(path: &Path, suite: &Suite, section: &str) {
    let page = fs::read_to_string(path).expect("the page exists");
    fs::write(path, with_section(&page, suite.title, section)).expect("the page is writable");
}

fn with_section(page: &str, title: &str, section: &str) -> String {
    let Some((before, rest)) = page.split_once(&format!("\n## {title}\n")) else {
        return format!("{page}\n{section}");
    };
    format!("{before}\n{section}{}", rest.find("\n## ").map_or("", |end| &rest[end..]))
}

fn hardware() -> String {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let processor =
        proc_field("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.into());
    let kilobytes =
        proc_field("/proc/meminfo", "MemTotal").and_then(|total| total.parse::<f64>().ok());
    let gigabytes = kilobytes.unwrap_or_default() / 1024.0 / 1024.0;
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let kernel = release.trim().split('.').take(2).collect::<Vec<_>>().join(".");
    format!("{cores} cores of {processor} with {gigabytes:.0} GiB, under Linux {kernel}")
}

#[cfg(test)]
mod tests {
    use super::with_section;

    #[test]
    fn only_the_named_section_changes() {
        let page = "# Page\n\n## A\n\nold\n\n## B\n\nold\n";
        assert_eq!(with_section(page, "A", "## A\n\nnew\n"), page.replacen("old", "new", 1));
        assert_eq!(
            with_section(page, "B", "## B\n\nnew\n"),
            "# Page\n\n## A\n\nold\n\n## B\n\nnew\n"
        );
        assert_eq!(with_section(page, "C", "## C\n\nnew\n"), format!("{page}\n## C\n\nnew\n"));
    }
}
