//! The two plugins, as their hosts have them installed.

use std::path::Path;

use heeler_model::Provider;
use serde_json::Value;

use crate::embedded::{self, PluginOptions};
use crate::status::install;
use crate::{Hosts, Part, PartState, PartStatus, Target, VERSION, text_file};

const CLAUDE_PLUGIN: &str = "heeler@";

impl Hosts {
    /// Whether Claude Code's own settings already run this part, so that the plugin must not.
    pub fn claude_settings_run(&self, part: Part, project: Option<&Path>) -> bool {
        let mut targets = self.targets(Provider::Claude);
        let in_project = project.into_iter().flat_map(|project| {
            ["settings.json", "settings.local.json"].map(|name| project.join(".claude").join(name))
        });
        targets.extend(in_project.map(Target::claude_hooks));
        targets.iter().any(|target| target.part == part && self.status_of(target).runs())
    }
}

/// The plugin's id, which ends in the name of its marketplace.
pub(crate) fn enabled_claude_plugin(hosts: &Hosts) -> Option<String> {
    let settings = read_json(&hosts.dirs.claude.join("settings.json"));
    let mut plugins = settings["enabledPlugins"].as_object()?.iter();
    plugins.find(|(id, on)| id.starts_with(CLAUDE_PLUGIN) && **on == true).map(|(id, _)| id.clone())
}

/// Adds the plugin, which also provides each part that the settings lack.
pub(crate) fn add_claude_plugin(hosts: &Hosts, parts: &mut Vec<PartStatus>) {
    let list = hosts.dirs.claude.join("plugins/installed_plugins.json");
    let Some(id) = &enabled_claude_plugin(hosts) else {
        let detail = Some("optional: `heeler install` does the same".into());
        parts.push(PartStatus {
            detail,
            ..PartStatus::new(Part::Plugin, PartState::NotInstalled, &list)
        });
        return;
    };
    let mut plugin = PartStatus::new(Part::Plugin, PartState::Installed, &list);
    let marketplace = &id[CLAUDE_PLUGIN.len()..];
    match read_json(&list)["plugins"][id][0]["version"].as_str() {
        Some(version) => {
            let update = format!(
                "claude plugin marketplace update {marketplace} && claude plugin update {id}"
            );
            check_version(&mut plugin, version, update);
        }
        None => plugin.fault(
            PartState::Broken,
            "it is enabled, but was never fetched",
            format!("claude plugin install {id}"),
        ),
    }
    if plugin.runs() {
        for part in parts.iter_mut().filter(|part| part.status == PartState::NotInstalled) {
            let detail = Some("through the plugin".into());
            *part =
                PartStatus { detail, ..PartStatus::new(part.part, PartState::Installed, &list) };
        }
    }
    parts.push(plugin);
}

/// Says whether the plugin is there, as heeler's file or as a package.
pub(crate) fn check_opencode(hosts: &Hosts, file: Option<&str>, status: &mut PartStatus) -> bool {
    let Some((plugin, version)) =
        file.and_then(|text| Some((text, embedded::plugin_version(text)?)))
    else {
        return check_opencode_package(hosts, status);
    };
    let options = PluginOptions::of(plugin);
    status.guard = options.guard;
    status.names_binary(
        if options.binary.is_empty() { "heeler" } else { &options.binary },
        Provider::Opencode,
    );
    check_version(status, version, install(Provider::Opencode));
    true
}

fn check_opencode_package(hosts: &Hosts, status: &mut PartStatus) -> bool {
    // The first of these that has a list hides the other's.
    let lists = ["opencode.jsonc", "opencode.json"].into_iter().find_map(|name| {
        let path = hosts.dirs.opencode_config.join(name);
        Some((read_json(&path)["plugin"].as_array()?.clone(), path))
    });
    let Some((list, path)) = lists else { return false };
    let found = list.iter().find_map(|item| {
        let name = item.as_str().or(item[0].as_str()).filter(|name| name.contains("heeler"))?;
        Some((name, &item[1]))
    });
    let Some((name, options)) = found else { return false };
    status.path = path;
    status.guard = options["guard"] == true;
    status.names_binary(options["binary"].as_str().unwrap_or("heeler"), Provider::Opencode);
    let (package, wanted) = name
        .rsplit_once('@')
        .filter(|(package, _)| !package.is_empty())
        .unwrap_or((name, "latest"));
    let cached = format!("packages/{package}@{wanted}/node_modules/{package}/package.json");
    let manifest = read_json(&hosts.opencode_cache.join(cached));
    if let Some(version) = manifest["version"].as_str().or(numbers(wanted).map(|_| wanted)) {
        let fix = format!("name \"{package}@{VERSION}\" in {}", status.path.display());
        check_version(status, version, fix);
    }
    true
}

fn check_version(plugin: &mut PartStatus, version: &str, update: String) {
    plugin.version = Some(version.to_owned());
    let Some((theirs, ours)) = numbers(version).zip(numbers(VERSION)) else { return };
    if theirs < ours {
        plugin.fault(
            PartState::Incomplete,
            format!("version {version} is older than this heeler, {VERSION}"),
            update,
        );
    } else if theirs > ours {
        plugin.fault(
            PartState::Incomplete,
            format!("version {version} is newer than this heeler, {VERSION}"),
            "upgrade heeler",
        );
    }
}

fn numbers(version: &str) -> Option<Vec<u64>> {
    version.split(['-', '+']).next()?.split('.').map(|number| number.parse().ok()).collect()
}

/// `Null` for a file that is missing or does not parse.
fn read_json(path: &Path) -> Value {
    let text = text_file::read(path).ok().flatten().unwrap_or_default();
    let text = text.trim_start_matches(text_file::BOM);
    jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hooks;

    #[test]
    fn the_claude_plugin_has_this_version_and_every_hook() {
        let file = |name| {
            read_json(&Path::new(env!("CARGO_MANIFEST_DIR")).join("plugins/claude").join(name))
        };
        assert_eq!(file(".claude-plugin/plugin.json")["version"], VERSION);
        let mut wanted: Vec<&str> = hooks::events(Provider::Claude).collect();
        wanted.sort_unstable();
        assert_eq!(
            file("hooks/hooks.json")["hooks"].as_object().unwrap().keys().collect::<Vec<_>>(),
            wanted
        );
    }
}
