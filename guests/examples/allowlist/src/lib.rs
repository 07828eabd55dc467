//! A policy under which only listed people reach the agent, even as context. Anyone else who sends a direct message
//! is told so, once a day and with no model call.
//!
//! ```toml
//! [policy.config]
//! allow = ["slack/U024BE7LH", "discord/*"] # SERVER/AUTHOR-ID
//! refusal = "Sorry, I only talk to the team."
//! ```

use ganglion::policy::{Decision, Event, Kind, TAG_FROM_BOT};
use ganglion::{matches, Result, Setup};

ganglion::policy!("allowlist", "1", configure);

/// A timer that stays armed for as long as a stranger is not to be told again.
const TOLD: &str = "told";
const DAY_MS: i64 = 24 * 60 * 60 * 1000;

fn configure(setup: &Setup) -> Result<impl Fn(&Event) -> Decision> {
    let mut allowed = Vec::new();
    for entry in setup.config.strings("allow").ok_or("allow is required")? {
        let (server, id) = entry.split_once('/').ok_or(format!("allow has {entry}, which is not SERVER/AUTHOR-ID"))?;
        allowed.push((server.to_owned(), id.to_owned()));
    }
    let refusal = setup.config.string("refusal").unwrap_or_default().to_owned();
    Ok(move |e: &Event| {
        let listed =
            allowed.iter().any(|(server, id)| matches(server, e.channel.server) && matches(id, e.message.author_id));
        route(e, listed, &refusal)
    })
}

fn route(e: &Event, listed: bool, refusal: &str) -> Decision {
    if e.timer.is_some() || e.from_self() {
        Decision::because("nobody's message")
    } else if e.channel.kind == Kind::None && (listed || e.message.author_id.is_empty()) {
        Decision::because("an event of no channel").spawn_trunk("", "").wake("")
    } else if !listed && e.message.module.is_empty() {
        refuse(e, refusal)
    } else if e.addressed() {
        Decision::because("allowed").spawn("", "").wake("")
    } else if e.binding("").is_some() {
        Decision::because("kept as context").deliver("")
    } else {
        Decision::because("not addressed")
    }
}

fn refuse(e: &Event, refusal: &str) -> Decision {
    let d = Decision::because("the author is not on the list");
    if refusal.is_empty() || e.channel.kind != Kind::Dm || e.tagged(TAG_FROM_BOT) || e.armed(TOLD).is_some() {
        return d;
    }
    d.reply(refusal).set_timer(TOLD, e.now_ms + DAY_MS)
}

#[test]
fn a_list_that_cannot_work_is_refused() {
    let refusal = |settings| ganglion::configure(configure, settings, &[]).err().unwrap().to_string();
    assert_eq!(refusal("{}"), "allow is required");
    assert_eq!(refusal(r#"{"allow": ["U1"]}"#), "allow has U1, which is not SERVER/AUTHOR-ID");
    assert!(refusal(r#"{"allow": [], "deny": []}"#).starts_with("deny is an unknown setting"));
}
