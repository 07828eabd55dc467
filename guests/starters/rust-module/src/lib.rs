//! A module: a to-do list for each channel, which the agent sees at every turn.

use ganglion::module::{Call, Module};
use ganglion::{Object, Result, Setup};

ganglion::module!("starter", "1", configure);

/// Runs once on each instance. Read your `[modules.NAME.config]` here, from `setup.config`.
fn configure(_setup: &Setup) -> Result<Module> {
    let schema = r#"{"type":"object","properties":{"item":{"type":"string"}},"required":["item"]}"#;
    Ok(Module::new()
        .requires("state")
        .tool("add", "Add an item to this channel's to-do list.", schema, add)
        .before_turn(show))
}

const PREFIX: &str = "todo/";

fn add(call: &mut Call, input: &Object) -> Result<String> {
    let item = input.string("item").ok_or("item is required")?;
    call.put(&format!("{PREFIX}{item}"), "")?;
    Ok("Added.".into())
}

fn show(call: &mut Call) -> Result<String> {
    let entries = call.list(PREFIX)?;
    let items: Vec<&str> = entries.iter().map(|(key, _)| &key[PREFIX.len()..]).collect();
    Ok(if items.is_empty() { String::new() } else { format!("To do: {}", items.join("; ")) })
}

#[test]
fn an_added_item_is_shown() -> Result<()> {
    let mut host = ganglion::module::TestHost::start(ganglion::configure(configure, "{}", &[])?)?;
    host.tool("general", "add", r#"{"item": "buy milk"}"#)?;
    assert_eq!(host.before_turn("general")?, "To do: buy milk");
    Ok(())
}
