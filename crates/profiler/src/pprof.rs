//! A profile in pprof's format. The messages are the part of its `profile.proto` that is needed.

use std::collections::HashMap;
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;

use crate::Profile;

const MAPPING_ID: u64 = 1;

impl Profile {
    /// The gzipped protocol buffer that `go tool pprof` reads, with function names and labels.
    pub fn to_pprof(&self) -> Vec<u8> {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        gzip.write_all(&self.to_message().encode_to_vec())
            .and_then(|()| gzip.finish())
            .expect("writing to memory cannot fail")
    }

    fn to_message(&self) -> ProfileMessage {
        let stacks = self.stacks();
        let nanos = |time: Duration| time.as_nanos() as u64;
        let mut strings = Interner::new();
        let mut functions = Interner::new();
        let count = ValueType { kind: strings.index("samples"), unit: strings.index("count") };
        let cpu = ValueType { kind: strings.index("cpu"), unit: strings.index("nanoseconds") };

        let mut samples = Vec::new();
        for stack in &stacks {
            let label =
                |(key, value)| Label { key: strings.index(key), value: strings.index(value) };
            samples.push(Sample {
                location_ids: stack
                    .functions
                    .iter()
                    .rev()
                    .map(|name| functions.index(name))
                    .collect(),
                values: vec![stack.samples, stack.samples * nanos(self.period)],
                labels: stack.labels.iter().map(label).collect(),
            });
        }

        // A function has one location, with the same id.
        let named = || (0..).zip(&functions.entries).skip(1);
        let location = |(id, _)| Location {
            id,
            mapping_id: MAPPING_ID,
            lines: vec![Line { function_id: id }],
        };
        ProfileMessage {
            sample_types: vec![count, cpu],
            samples,
            // Says that pprof need not look for the program to name the functions.
            mappings: vec![Mapping { id: MAPPING_ID, has_functions: true }],
            locations: named().map(location).collect(),
            functions: named()
                .map(|(id, name)| Function { id, name: strings.index(name) })
                .collect(),
            strings: strings.entries.iter().map(|&text| text.into()).collect(),
            time_nanos: self.start.duration_since(UNIX_EPOCH).map_or(0, nanos),
            duration_nanos: self.end.duration_since(self.start).map_or(0, nanos),
            period_type: Some(cpu),
            period: nanos(self.period),
        }
    }
}

/// Numbers distinct strings. The format reserves zero for the empty one.
struct Interner<'a> {
    entries: Vec<&'a str>,
    indexes: HashMap<&'a str, u64>,
}

impl<'a> Interner<'a> {
    fn new() -> Interner<'a> {
        Interner { entries: vec![""], indexes: HashMap::new() }
    }

    /// Never zero, even for the empty string: pprof drops a label whose value has that index.
    fn index(&mut self, text: &'a str) -> u64 {
        *self.indexes.entry(text).or_insert_with(|| {
            self.entries.push(text);
            self.entries.len() as u64 - 1
        })
    }
}

#[derive(Message)]
struct ProfileMessage {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(uint64, tag = "9")]
    time_nanos: u64,
    #[prost(uint64, tag = "10")]
    duration_nanos: u64,
    #[prost(message, optional, tag = "11")]
    period_type: Option<ValueType>,
    #[prost(uint64, tag = "12")]
    period: u64,
}

#[derive(Clone, Copy, Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    kind: u64,
    #[prost(uint64, tag = "2")]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    location_ids: Vec<u64>,
    #[prost(uint64, repeated, tag = "2")]
    values: Vec<u64>,
    #[prost(message, repeated, tag = "3")]
    labels: Vec<Label>,
}

#[derive(Message)]
struct Label {
    #[prost(uint64, tag = "1")]
    key: u64,
    #[prost(uint64, tag = "2")]
    value: u64,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping_id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function_id: u64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::sync::Arc;

    use super::*;
    use crate::profile::tests::{empty_profile, sample};
    use crate::symbols;

    #[test]
    fn a_sample_reads_back_with_its_stack_label_and_time() {
        let frames = Arc::new([symbols::Function::UNKNOWN, symbols::Function::TRUNCATED]);
        let mut profile = empty_profile();
        profile.add(&crate::profile::Sample { frames, weight: 3, ..sample(7, 0) });
        let mut bytes = Vec::new();
        flate2::read::GzDecoder::new(&*profile.to_pprof()).read_to_end(&mut bytes).unwrap();

        let message = ProfileMessage::decode(&*bytes).unwrap();
        let text = |index: u64| message.strings[index as usize].as_str();
        let name = |location_id: &u64| {
            let location = message.locations.iter().find(|it| it.id == *location_id).unwrap();
            let id = location.lines[0].function_id;
            text(message.functions.iter().find(|it| it.id == id).unwrap().name)
        };
        let [sample] = &message.samples[..] else { panic!("{message:?}") };
        assert!(sample.location_ids.iter().map(name).eq(["[unknown]", "[truncated]"]));
        assert_eq!(sample.values, [3, 30_000_000]);
        assert_eq!([0, sample.labels[0].key, sample.labels[0].value].map(text), ["", "id", "7"]);
    }
}
