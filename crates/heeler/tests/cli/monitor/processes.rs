//! No process outlives its monitor.
#![cfg(target_os = "linux")]

use heeler_rig::{Running, Sandbox, Signal, is_running, signal, until};
use serde_json::json;

use super::monitor;

/// Starts a grandchild, a child that ignores SIGTERM, one in another group, a stopped one, and a
/// daemon that ignores SIGTERM in its own session. Prints the daemon's pid when all are running.
const FAMILY: &str = r#"
    rm -f daemon
    sh -c 'sleep 600 & wait' &
    (trap '' TERM HUP; sleep 600) &
    timeout 600 sleep 600 &
    sleep 600 & kill -STOP $!
    (setsid sh -c 'trap "" TERM HUP; echo $$ > daemon; exec sleep 600' &)
    until test -s daemon; do sleep 0.01; done
    cat daemon
    until test -e go; do sleep 0.05; done
    echo leaving
"#;

fn first_number(running: &mut Running) -> u32 {
    running.next_json()["lines"][0].as_str().unwrap().parse().unwrap()
}

#[track_caller]
fn ends_with(mut running: Running, reason: &str, code: i32) {
    assert_eq!(running.find_json(|record| record["end"].is_string())["end"], reason);
    running.wait().expect_code(code);
}

fn nothing_is_left(sandbox: &Sandbox) {
    until("no process to be left", || {
        let left = sandbox.processes();
        if left.is_empty() { Ok(()) } else { Err(format!("{left:?}")) }
    });
}

#[test]
fn all_descendants_are_gone_when_a_stop_is_announced() {
    let sandbox = Sandbox::new();
    let mut running = monitor(&sandbox, &[], FAMILY).spawn();
    first_number(&mut running);
    running.signal(Signal::TERM);
    ends_with(running, "stopped", 1);
    assert_eq!(sandbox.processes(), [0; 0]);
}

#[test]
fn all_descendants_are_gone_after_an_exit_or_a_timeout() {
    let sandbox = Sandbox::new();
    ends_with(monitor(&sandbox, &["--timeout", "0.5"], FAMILY).spawn(), "timeout", 1);
    assert_eq!(sandbox.processes(), [0; 0]);
    sandbox.write("go", "");
    ends_with(monitor(&sandbox, &[], FAMILY).spawn(), "exit", 0);
    assert_eq!(sandbox.processes(), [0; 0]);
}

#[test]
fn all_descendants_are_gone_after_sigkill_of_heelers_whole_group() {
    let sandbox = Sandbox::new();
    let heeler = sandbox.command("setsid").args(["heeler", "monitor", "--json", "--", FAMILY]);
    let mut running = heeler.spawn();
    first_number(&mut running);
    sandbox.command("bash").arg("-c").arg(format!("kill -KILL -- -{}", running.pid())).ok();
    nothing_is_left(&sandbox);
}

#[test]
fn all_descendants_are_gone_after_sigkill_of_heelers_parent() {
    let sandbox = Sandbox::new();
    let parent = sandbox.command("sh").args(["-c", r#"heeler monitor --json -- "$0"; :"#, FAMILY]);
    let mut running = parent.spawn();
    first_number(&mut running);
    running.signal(Signal::KILL);
    assert_eq!(running.next_json()["end"], "stopped");
    nothing_is_left(&sandbox);
}

#[test]
fn a_monitor_can_be_told_to_outlive_its_parent() {
    let sandbox = Sandbox::new();
    let script = r#"heeler monitor --json --outlive-parent -- "$0"; :"#;
    let command = "echo 1; until test -e go; do sleep 0.05; done";
    let mut running = sandbox.command("sh").args(["-c", script, command]).spawn();
    first_number(&mut running);
    running.signal(Signal::KILL);
    until("the parent's end", || running.has_exited());
    sandbox.write("go", "");
    assert_eq!(running.next_json()["end"], "exit");
}

#[test]
fn a_command_may_clean_up_and_a_forking_one_cannot_escape() {
    let sandbox = Sandbox::new();
    let command = "(trap '' TERM; while :; do setsid sleep 600 & sleep 0.02; done) &
        trap 'seq 20000; : > cleaned; exit' TERM; echo up; wait";
    ends_with(monitor(&sandbox, &["--until", "up"], command).spawn(), "until", 0);
    assert!(sandbox.path("cleaned").exists());
    assert_eq!(sandbox.processes(), [0; 0]);
}

#[test]
fn keep_daemons_spares_only_what_detached() {
    let sandbox = Sandbox::new();
    let mut running = monitor(&sandbox, &["--keep-daemons", "--until", "leaving"], FAMILY).spawn();
    let daemon = first_number(&mut running);
    sandbox.write("go", "");
    ends_with(running, "until", 0);
    assert_eq!(sandbox.processes(), [daemon]);
}

#[test]
fn keep_running_ends_the_reports_and_the_command_still_ends_with_heeler() {
    let sandbox = Sandbox::new();
    let command =
        "echo $$; until test -e go; do sleep 0.05; done; seq 99999; : > served; sleep 600";
    let mut running = monitor(&sandbox, &["--keep-running", "--until", r"\d"], command).spawn();
    let server = first_number(&mut running);
    let ending = running.next_json();
    assert_eq!((&ending["end"], &ending["still_running"]), (&json!("until"), &json!(true)));
    sandbox.write("go", "");
    until("the command to get past its output", || sandbox.path("served").exists());
    assert!(is_running(server));
    running.signal(Signal::INT);
    assert_eq!(running.wait().expect_code(0).json_lines().len(), 2);
    assert_eq!(sandbox.processes(), [0; 0]);
}

#[test]
fn a_killed_supervisor_is_reported_and_its_commands_group_is_ended() {
    let sandbox = Sandbox::new();
    let command = "sleep 600 & sleep 0.1; echo $PPID; wait";
    let mut running = monitor(&sandbox, &[], command).spawn();
    signal(first_number(&mut running), Signal::KILL);
    assert!(running.next_json()["message"].as_str().unwrap().contains("supervisor was killed"));
    nothing_is_left(&sandbox);
}

#[test]
fn a_reader_that_has_gone_ends_the_monitor() {
    let sandbox = Sandbox::new();
    let pipeline = "heeler monitor -- 'while :; do echo $((++n)); sleep 0.05; done' | head -1";
    assert_eq!(sandbox.command("sh").args(["-c", pipeline]).ok(), "1\n");
    nothing_is_left(&sandbox);
}
