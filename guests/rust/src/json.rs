//! A JSON parser, for settings and for tools' arguments.

use crate::{Object, Result};

#[derive(Debug)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Number(String),
    String(String),
    Array(Vec<Value>),
    Object(Object),
}

const MAX_DEPTH: usize = 100;

pub(crate) fn parse(text: &str) -> Result<Value> {
    let mut parser = Parser(text);
    match parser.value(0) {
        Some(value) if parser.skip_space().is_empty() => Ok(value),
        _ => Err(format!("invalid JSON at byte {}", text.len() - parser.0.len()).into()),
    }
}

/// Holds the text that is left.
struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn skip_space(&mut self) -> &str {
        self.0 = self.0.trim_start_matches([' ', '\t', '\r', '\n']);
        self.0
    }

    fn take(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn token(&mut self, token: &str) -> bool {
        self.skip_space();
        self.take(token)
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        Some(match () {
            _ if depth > MAX_DEPTH => return None,
            _ if self.token("\"") => Value::String(self.rest_of_string()?),
            _ if self.take("null") => Value::Null,
            _ if self.take("true") => Value::Bool(true),
            _ if self.take("false") => Value::Bool(false),
            _ if self.take("[") => Value::Array(self.items("]", |p| p.value(depth + 1))?),
            _ if self.take("{") => Value::Object(Object::new(self.items("}", |p| p.member(depth + 1))?)),
            _ => Value::Number(self.number()?),
        })
    }

    fn member(&mut self, depth: usize) -> Option<(String, Value)> {
        self.token("\"").then_some(())?;
        let key = self.rest_of_string()?;
        self.token(":").then_some(())?;
        Some((key, self.value(depth)?))
    }

    fn items<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.token(end) {
            (items.is_empty() || self.take(",")).then_some(())?;
            items.push(item(self)?);
        }
        Some(items)
    }

    fn digits(&mut self) -> bool {
        let before = self.0.len();
        self.0 = self.0.trim_start_matches(|c: char| c.is_ascii_digit());
        self.0.len() < before
    }

    fn number(&mut self) -> Option<String> {
        let start = self.0;
        self.take("-");
        let mut valid = (self.take("0") || self.digits()) && (!self.take(".") || self.digits());
        if self.take("e") || self.take("E") {
            let _sign = self.take("+") || self.take("-");
            valid &= self.digits();
        }
        valid.then(|| start[..start.len() - self.0.len()].to_owned())
    }

    fn character(&mut self) -> Option<char> {
        let c = self.0.chars().next().filter(|&c| c >= ' ')?;
        self.0 = &self.0[c.len_utf8()..];
        Some(c)
    }

    fn rest_of_string(&mut self) -> Option<String> {
        let mut text = String::new();
        loop {
            match self.character()? {
                '"' => return Some(text),
                '\\' if self.take("u") => {
                    let mut units = vec![self.hex()?];
                    while self.take("\\u") {
                        units.push(self.hex()?);
                    }
                    text += &String::from_utf16_lossy(&units);
                }
                '\\' => text.push(b"\"\\/\x08\x0c\n\r\t"["\"\\/bfnrt".find(self.character()?)?].into()),
                c => text.push(c),
            }
        }
    }

    fn hex(&mut self) -> Option<u16> {
        (0..4).try_fold(0, |unit, _| Some(unit << 4 | self.character()?.to_digit(16)? as u16))
    }
}

#[test]
fn escapes_are_decoded() {
    let parsed = parse(r#" "a\n\"\u00e9\ud83d\ude00\ud83d" "#).unwrap();
    assert!(matches!(parsed, Value::String(s) if s == "a\n\"é😀\u{fffd}"));
}

#[test]
fn what_is_not_json_is_refused() {
    let deep = "[".repeat(100_000);
    for text in
        ["", "{", "[1,]", "[,1]", "{\"a\"}", "01", "1.", "-", "1e", "\"\\x\"", "\"\\u12\"", "\"\n\"", "1 2", &deep]
    {
        assert!(parse(text).is_err(), "{text:.20}");
    }
}
