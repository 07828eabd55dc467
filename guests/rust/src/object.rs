use crate::json::{self, Value};
use crate::Result;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// A JSON object that is read key by key. A key that is absent or null gives `None`. So does one of the wrong type,
/// and that mistake is kept for [`Object::check`], so that reading needs no error handling.
#[derive(Debug, Default)]
pub struct Object {
    members: Vec<(String, Value)>,
    /// Where each key last stands in `members`.
    index: BTreeMap<String, usize>,
    asked: RefCell<Distinct>,
    mistakes: RefCell<Distinct>,
}

/// Strings in the order in which each was first added.
#[derive(Debug, Default)]
struct Distinct {
    order: Vec<String>,
    all: BTreeSet<String>,
}

impl Distinct {
    fn add(&mut self, item: String) {
        if self.all.insert(item.clone()) {
            self.order.push(item);
        }
    }
}

impl Object {
    pub(crate) fn new(members: Vec<(String, Value)>) -> Self {
        let mut index = BTreeMap::new();
        for (i, (key, _)) in members.iter().enumerate() {
            index.insert(key.clone(), i);
        }
        Self { members, index, ..Self::default() }
    }

    /// Parses a JSON object. Empty input is an empty object.
    pub fn parse(json: impl AsRef<[u8]>) -> Result<Self> {
        match std::str::from_utf8(json.as_ref())? {
            "" => Ok(Self::default()),
            text => match json::parse(text)? {
                Value::Object(object) => Ok(object),
                _ => Err("the JSON is not an object".into()),
            },
        }
    }

    /// Returns the keys, in the order written.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|(key, _)| key.as_str())
    }

    fn read<'a, T>(&'a self, key: &str, what: &str, convert: impl FnOnce(&'a Value) -> Option<T>) -> Option<T> {
        self.asked.borrow_mut().add(key.to_owned());
        let (_, value) = self.members.get(*self.index.get(key)?).filter(|(_, v)| !matches!(v, Value::Null))?;
        let converted = convert(value);
        if converted.is_none() {
            self.reject(key, &format!("must be {what}"));
        }
        converted
    }

    /// Reads a string.
    pub fn string(&self, key: &str) -> Option<&str> {
        self.read(key, "a string", as_string)
    }

    /// Reads true or false.
    pub fn bool(&self, key: &str) -> Option<bool> {
        self.read(key, "true or false", |v| if let Value::Bool(b) = v { Some(*b) } else { None })
    }

    /// Reads a whole number.
    pub fn int(&self, key: &str) -> Option<i64> {
        self.read(key, "a whole number", |v| as_number(v).and_then(|n| n.strip_suffix(".0").unwrap_or(n).parse().ok()))
    }

    /// Reads a number.
    pub fn float(&self, key: &str) -> Option<f64> {
        self.read(key, "a number", |v| as_number(v)?.parse().ok())
    }

    /// Reads a length of time such as "90s", "1h30m", "7d" or "2w".
    pub fn duration(&self, key: &str) -> Option<Duration> {
        self.read(key, r#"a duration such as "90s", "12h" or "7d""#, |v| parse_duration(as_string(v)?))
    }

    /// Reads a list of strings.
    pub fn strings(&self, key: &str) -> Option<Vec<&str>> {
        self.read(key, "a list of strings", |v| as_array(v)?.iter().map(as_string).collect())
    }

    /// Reads a nested object.
    pub fn object(&self, key: &str) -> Option<&Object> {
        self.read(key, "a table", as_object)
    }

    /// Reads a list of objects.
    pub fn objects(&self, key: &str) -> Option<Vec<&Object>> {
        self.read(key, "a list of tables", |v| as_array(v)?.iter().map(as_object).collect())
    }

    /// Records a mistake in `key`, worded to follow its name: "must not be empty".
    pub fn reject(&self, key: &str, problem: &str) {
        self.mistakes.borrow_mut().add(format!("{key} {problem}"));
    }

    /// Fails with every mistake so far, here and in nested objects.
    pub fn check(&self) -> Result<()> {
        self.report(false)
    }

    /// With `strict`, a key that nothing has read is a mistake too.
    pub(crate) fn report(&self, strict: bool) -> Result<()> {
        let mut found = Vec::new();
        self.gather("", strict, &mut found);
        if found.is_empty() {
            return Ok(());
        }
        Err(found.join("; ").into())
    }

    fn gather(&self, path: &str, strict: bool, found: &mut Vec<String>) {
        found.extend(self.mistakes.borrow().order.iter().map(|mistake| format!("{path}{mistake}")));
        let asked = self.asked.borrow();
        for (key, value) in &self.members {
            match value {
                _ if strict && !asked.all.contains(key) => {
                    let known = if asked.all.is_empty() { "none".to_owned() } else { asked.order.join(", ") };
                    found.push(format!("{path}{key} is an unknown setting (there are {known})"));
                }
                Value::Object(child) => child.gather(&format!("{path}{key}."), strict, found),
                Value::Array(items) => {
                    for (i, child) in items.iter().filter_map(as_object).enumerate() {
                        child.gather(&format!("{path}{key}[{i}]."), strict, found);
                    }
                }
                _ => {}
            }
        }
    }
}

fn as_string(value: &Value) -> Option<&str> {
    let Value::String(text) = value else { return None };
    Some(text)
}

fn as_number(value: &Value) -> Option<&str> {
    let Value::Number(digits) = value else { return None };
    Some(digits)
}

fn as_array(value: &Value) -> Option<&[Value]> {
    let Value::Array(items) = value else { return None };
    Some(items)
}

fn as_object(value: &Value) -> Option<&Object> {
    let Value::Object(object) = value else { return None };
    Some(object)
}

/// Accepts what the host accepts in its own settings.
fn parse_duration(text: &str) -> Option<Duration> {
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut text = text.trim();
    text = text.strip_prefix('+').unwrap_or(text);
    if text == "0" {
        return Some(Duration::ZERO);
    }
    let mut total = 0i64;
    loop {
        let (number, rest) = text.split_at(text.find(|c| !numeric(c))?);
        let (unit, rest) = rest.split_at(rest.find(numeric).unwrap_or(rest.len()));
        let nanos = (number.parse::<f64>().ok()? * unit_nanos(unit.trim_ascii())?).round();
        if nanos >= (i64::MAX - total) as f64 {
            return None;
        }
        (total, text) = (total + nanos as i64, rest);
        if text.is_empty() {
            return Some(Duration::from_nanos(total as u64));
        }
    }
}

fn unit_nanos(name: &str) -> Option<f64> {
    Some(match name.to_ascii_lowercase().as_str() {
        _ if name == "M" => return None, // a month to some, a minute to others
        "ns" => 1.0,
        "us" | "µs" | "μs" => 1e3,
        "ms" => 1e6,
        "s" | "sec" | "secs" | "second" | "seconds" => 1e9,
        "m" | "min" | "mins" | "minute" | "minutes" => 60e9,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3_600e9,
        "d" | "day" | "days" => 86_400e9,
        "w" | "week" | "weeks" => 604_800e9,
        _ => return None,
    })
}

#[test]
fn each_type_is_read() {
    let o = Object::parse(r#"{"s":"x","b":true,"i":3.0,"f":1e-1,"d":"1d2h30m","l":["a"],"n":null}"#).unwrap();
    assert_eq!((o.string("s"), o.bool("b"), o.int("i"), o.float("f")), (Some("x"), Some(true), Some(3), Some(0.1)));
    assert_eq!((o.duration("d"), o.strings("l")), (Some(Duration::from_secs(95_400)), Some(vec!["a"])));
    assert_eq!((o.string("n"), o.string("absent")), (None, None));
    o.report(true).unwrap();
}

#[test]
fn mistakes_are_named_by_their_path() {
    let o = Object::parse(r#"{"d":"soon","rules":[{"n":1.5,"typo":1}]}"#).unwrap();
    assert_eq!((o.duration("d"), o.objects("rules").unwrap()[0].int("n")), (None, None));
    assert_eq!(
        o.report(true).unwrap_err().to_string(),
        r#"d must be a duration such as "90s", "12h" or "7d"; rules[0].n must be a whole number; rules[0].typo is an unknown setting (there are n)"#
    );
}
