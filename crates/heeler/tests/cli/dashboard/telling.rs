use heeler_rig::{Sandbox, until};

use super::{Claude, WAITING, finish_a_turn, in_pane, recorded, see_rows};

/// A title ends with the same byte as a bell.
fn bells(output: &str) -> usize {
    output.matches('\x07').count()
        - output.matches("\x1b]0;").count().min(output.matches('\x07').count())
}

#[test]
fn the_bell_rings_once_for_what_is_new_and_out_of_sight() {
    let sandbox = Sandbox::new();
    let (watched, watched_pane) = in_pane(&sandbox, "watched");
    let [old, api, web] = ["old", "api", "web"].map(|name| Claude::start(&sandbox, name));
    old.set(WAITING);
    let _person = sandbox.attach(&watched_pane);
    let (dashboard, output) = recorded(&sandbox, "NO_COLOR=");
    dashboard.see("1 waiting");
    // Alerts keep their order, so one that is told shows that those before it were not.
    let told = |notice: &str, count: usize| {
        dashboard.see(notice);
        until("the bell", || bells(&output()) >= count);
        assert_eq!(bells(&output()), count);
    };

    watched.set(WAITING);
    dashboard.see("2 waiting");
    api.set(WAITING);
    told(" api needs input", 1);
    assert!(!dashboard.screen().contains("1 more"));
    until("the title", || dashboard.format("#{pane_title}") == "3 waiting - heeler");

    finish_a_turn(&watched);
    see_rows(&dashboard, &["WAITING old", "WAITING api", "idle web", "idle watched"]);
    finish_a_turn(&web);
    told(" web finished its turn", 2);

    dashboard.press("m");
    dashboard.see("muted");
    finish_a_turn(&api);
    told(" api finished its turn", 2);
    dashboard.press("m");
    dashboard.see_gone("muted");
    web.set(WAITING);
    told(" web needs input", 3);
}

#[cfg(target_os = "linux")]
#[test]
fn the_desktop_is_told_once_by_two_dashboards_and_a_watch_instance() {
    if !crate::desktop::can_run() {
        return;
    }
    let sandbox = Sandbox::new();
    let desktop = crate::desktop::Desktop::start(&sandbox);
    let [a, b, c] = ["a", "b", "c"].map(|name| Claude::start(&sandbox, name));
    let dashboards = [(); 2].map(|()| sandbox.terminal(["heeler"]));
    let tell = |session: &Claude, expected: &[&str]| {
        let title = expected[expected.len() - 1];
        dashboards.iter().for_each(|dashboard| drop(dashboard.see("RUNTIME")));
        session.set(WAITING);
        dashboards.iter().for_each(|dashboard| drop(dashboard.see(title)));
        let mut shown = until(title, || {
            let shown: Vec<_> = desktop.shown().into_iter().map(|(title, _)| title).collect();
            shown.iter().any(|it| it == title).then_some(shown)
        });
        shown.sort();
        assert_eq!(shown, expected);
        session.set("busy");
        dashboards.iter().for_each(|dashboard| dashboard.see_gone("WAITING"));
    };
    tell(&a, &["a needs input"]);
    sandbox.heeler(["start", "--all", "--notify", "desktop"]).ok();
    tell(&b, &["a needs input", "b needs input"]);
    sandbox.heeler(["stop"]).ok();
    tell(&c, &["a needs input", "b needs input", "c needs input"]);
}
