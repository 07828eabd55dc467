//! A routing policy: each channel gets a conversation once the agent is addressed there.

use ganglion::policy::{Decision, Event, Kind};
use ganglion::{Result, Setup};

ganglion::policy!("starter", "1", configure);

/// Runs once on each instance. Read your `[policy.config]` here, from `setup.config`.
fn configure(_setup: &Setup) -> Result<impl Fn(&Event) -> Decision> {
    Ok(route)
}

/// Names a conversation on its channel. With one key, a channel has one conversation.
const KEY: &str = "";

fn route(e: &Event) -> Decision {
    if e.from_self() {
        Decision::because("the agent's own message")
    } else if e.channel.kind == Kind::None {
        Decision::because("an event of no channel").spawn_trunk(KEY, "").wake(KEY)
    } else if e.addressed() {
        Decision::because("addressed").spawn(KEY, "").wake(KEY)
    } else if e.binding(KEY).is_some() {
        Decision::because("kept as context").deliver(KEY)
    } else {
        Decision::because("not addressed")
    }
}

#[test]
fn a_mention_wakes_the_agent() {
    let mut e = Event::default();
    e.channel.kind = Kind::Channel;
    e.message.tags.push(ganglion::policy::TAG_ADDRESSED);
    assert_eq!(route(&e).to_string(), r#"spawn ""; deliver "" wake"#);
}
