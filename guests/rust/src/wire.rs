//! The protobuf wire format, as far as the ABI uses it.

/// One field of a message. A reader that expects another wire type gets zero or nothing.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub number: u64,
    pub int: i64,
    pub bytes: &'a [u8],
}

impl<'a> Field<'a> {
    pub fn text(self) -> &'a str {
        std::str::from_utf8(self.bytes).unwrap_or_else(|_| self.bytes.utf8_chunks().next().map_or("", |c| c.valid()))
    }

    pub fn fields(self) -> Fields<'a> {
        Fields(self.bytes)
    }

    /// Reads a message of two fields, such as a key and its value.
    pub fn pair(self) -> (Field<'a>, Field<'a>) {
        let empty = Field { number: 0, int: 0, bytes: &[] };
        let mut pair = (empty, empty);
        for f in self.fields() {
            match f.number {
                1 => pair.0 = f,
                2 => pair.1 = f,
                _ => {}
            }
        }
        pair
    }
}

/// Walks a message. Only the host writes what is read here, so a malformed one is a panic.
pub(crate) struct Fields<'a>(pub &'a [u8]);

impl Fields<'_> {
    #[inline(always)]
    fn varint(&mut self) -> u64 {
        let (mut value, mut shift) = (0, 0);
        loop {
            let byte = self.0[0];
            self.0 = &self.0[1..];
            value |= u64::from(byte & 0x7f).wrapping_shl(shift);
            if byte < 0x80 {
                return value;
            }
            shift += 7;
        }
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Field<'a>> {
        if self.0.is_empty() {
            return None;
        }
        let tag = self.varint();
        let (int, size) = match tag & 7 {
            0 => (self.varint() as i64, 0),
            1 => (0, 8),
            2 => (0, self.varint() as usize),
            5 => (0, 4),
            _ => panic!("the host sent an unknown wire type"),
        };
        let (bytes, rest) = self.0.split_at(size);
        self.0 = rest;
        Some(Field { number: tag >> 3, int, bytes })
    }
}

/// Writes a message. Field numbers go up to 15.
#[derive(Default)]
pub struct Writer(pub(crate) Vec<u8>);

impl Writer {
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    pub(crate) fn int(&mut self, field: u8, value: impl Into<i64>) -> &mut Self {
        let value = value.into();
        if value != 0 {
            self.0.push(field << 3);
            self.varint(value as u64);
        }
        self
    }

    /// Writes a string or bytes, unless it is empty.
    pub(crate) fn bytes(&mut self, field: u8, value: impl AsRef<[u8]>) -> &mut Self {
        if !value.as_ref().is_empty() {
            self.present(field, value.as_ref());
        }
        self
    }

    /// Writes a string or bytes even when it is empty, as optional and repeated fields need.
    pub(crate) fn present(&mut self, field: u8, value: &[u8]) -> &mut Self {
        self.0.push(field << 3 | 2);
        self.varint(value.len() as u64);
        self.0.extend_from_slice(value);
        self
    }

    pub(crate) fn optional(&mut self, field: u8, value: Option<&str>) -> &mut Self {
        match value {
            Some(value) => self.present(field, value.as_bytes()),
            None => self,
        }
    }

    pub(crate) fn message(&mut self, field: u8, write: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        self.0.extend([field << 3 | 2, 0]);
        let start = self.0.len();
        write(self);
        self.end(start)
    }

    fn end(&mut self, start: usize) -> &mut Self {
        let size = self.0.len() - start;
        if size < 0x80 {
            self.0[start - 1] = size as u8;
        } else {
            let mut length = Writer::default();
            length.varint(size as u64);
            self.0.splice(start - 1..start, length.0);
        }
        self
    }
}

#[test]
fn what_is_written_reads_back_at_every_length() {
    for size in [1, 124, 125, 128, 20_000] {
        let text = "x".repeat(size);
        let mut w = Writer::default();
        w.message(3, |w| w.bytes(1, &text).int(2, -5)).int(4, true);
        let fields: Vec<_> = Fields(&w.0).collect();
        let (first, second) = fields[0].pair();
        assert_eq!((fields[0].number, first.text(), second.int, fields[1].int), (3, text.as_str(), -5, 1));
    }
}
