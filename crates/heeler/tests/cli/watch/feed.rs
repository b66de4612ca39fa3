//! `events`: pages, waits, cursors and retention.

use heeler_rig::{Sandbox, fits, until};
use serde_json::json;

use super::*;

#[test]
fn pages_join_up_and_a_wait_ends_with_the_next_event() {
    let sandbox = Sandbox::new();
    sandbox.set_env("HEELER_MACHINE", "ferry:7");
    let [api, _web] = sessions(&sandbox, ["api", "web"]);
    let mut labelled = target("api");
    labelled["labels"] = json!({ "team": "core" });
    let watch = Watch::of_list(&sandbox, json!({ "targets": [labelled, target("web")] }));
    let store = watch.started["store"].as_str().unwrap();
    assert_eq!(watch.started["cursor"], 2);
    assert_eq!(watch.json("status")["machine"], "ferry:7");

    let page = watch
        .json(&format!("events --after 0 --limit 1 --wait 99 --store {store} --machine ferry:7"));
    let evidence = json!({ "live": true, "status_known": true, "evidence": "registry", "labels": { "team": "core" } });
    let event = json!({ "cursor": 1, "instance_id": watch.id, "target_id": "api", "type": "observation",
        "source": "claude", "session_id": "api", "generation": 1, "status": "idle", "machine": "ferry:7",
        "input_request_visibility": "not_observed", "evidence": evidence });
    assert!(
        fits(
            &page,
            &json!({ "events": [event], "cursor": 1, "store": store, "wait_clamped": true })
        ),
        "{page:#}"
    );
    assert!(fits(
        &watch.json("events --after 2 --wait 0.05"),
        &json!({ "events": [], "cursor": 2, "wait_clamped": null })
    ));
    assert_eq!(watch.refusal("events --after 2 --store other"), "store_replaced");
    assert_eq!(watch.refusal("events --after 2 --machine other"), "machine_mismatch");

    let mut follower = watch.run("events --after 2 --follow").spawn();
    let waiter = watch.run("events --after 2 --wait 25").spawn();
    api.set(WAITING);
    let page = waiter.wait().expect_code(0).json();
    let both = json!([{ "status": "waiting_input", "evidence": { "input_request_kind": "permission prompt" } },
        { "type": "incident_opened", "condition": "input_requested", "incident_id": 1 }]);
    assert!(fits(&page["events"], &both), "{page:#}");
    assert_eq!(json!([follower.next_json(), follower.next_json()]), page["events"]);

    watch.json("stop");
    follower.wait().expect_code(0);
    assert_eq!(watch.events().len(), 4, "the history can be read while the instance is down");
    assert_eq!(watch.refusal("events --after 4 --wait 25"), "not_running");
    assert_eq!(watch.refusal("status"), "not_running");
}

#[test]
fn a_cursor_that_fell_behind_is_told_so() {
    let sandbox = Sandbox::new();
    let [api] = sessions(&sandbox, ["api"]);
    let retention = json!({ "max_age_seconds": 0.2, "hold_uncollected_seconds": 3600 });
    let mut watch =
        Watch::of_list(&sandbox, json!({ "retention": retention, "targets": [target("api")] }));
    until("retention", || watch.events().is_empty());
    assert_eq!(watch.refusal("events --after 0"), "cursor_stale");
    assert_eq!(watch.refusal("events --after 120"), "bad_request");

    watch.kill();
    drop(api);
    watch.resume();
    let cursors =
        || watch.events().iter().map(|event| event["cursor"].as_i64().unwrap()).collect::<Vec<_>>();
    assert_eq!(
        cursors(),
        [2, 3],
        "cursors go on from an emptied store, and an unseen exit is held"
    );
    watch.json("ack --incident 1");
    until("the seen exit to be dropped", || cursors().is_empty());
    assert_eq!(watch.json("events --after 3")["cursor"], 3);
}

#[test]
fn a_person_reads_plain_text_with_no_escape_codes() {
    let sandbox = Sandbox::new();
    let [mut api] = sessions(&sandbox, ["api"]);
    api.record["name"] = "\u{1b}]0;owned\u{7}api".into();
    api.set("waiting:\u{1b}[2Jsign here");
    let started = sandbox.heeler(["start", "--all"]).ok();
    assert!(
        started.contains("with 1 target.") && started.contains("heeler stop --instance w-"),
        "{started}"
    );
    for (command, expected) in [
        ("status", "api     api   claude   WAITING  #1 input_requested  sign here"),
        ("events", "api  opened #1 input_requested: api needs input: sign here"),
        ("list", "running, pid "),
    ] {
        let text = sandbox.heeler([command]).ok();
        assert!(text.contains(expected) && !text.contains('\u{1b}'), "{text}");
    }
}
