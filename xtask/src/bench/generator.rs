//! Writes logs whose lines differ in their words and paths, as real ones do, from the grammars in `grammar/`.
//!
//! Each key of a grammar lists texts, of which one is chosen at random. A text may hold these placeholders:
//!
//! | Placeholder | Becomes |
//! |---|---|
//! | `{key}`, `{key*5}` | One of that key's texts, or one to five of them |
//! | `{=key}` | The same text throughout one entry of the log, such as the rank before each line of a traceback |
//! | `{word}`, `{Word}`, `{WORD}` | An English word; a few are frequent and most are rare |
//! | `{1-900}`, `{x8}`, `{a8}` | A number in that range, 8 hexadecimal digits, or 8 letters and digits |
//! | `{date}`, `{clock}`, `{uptime}` | The time, which advances with each entry |
//! | `{count}`, `{restart}` | The next number from 0, and nothing but a new start of that count |

use std::collections::HashMap;
use std::fs;

use anyhow::{Context, Result};
use fastrand::Rng;

const GRAMMARS: &str = "xtask/src/bench/grammar";
const WORDS: &str = "core/src/detect/common-words.txt";

pub struct Generator {
    grammar: HashMap<String, Vec<Vec<Piece>>>,
    words: Vec<String>,
}

enum Piece {
    Text(String),
    Key { name: String, max_copies: u32 },
    Kept(String),
    Number(u32, u32),
    Hex(usize),
    Alphanumeric(usize),
}

/// What changes while one log is written.
struct State {
    rng: Rng,
    milliseconds: u64,
    count: u32,
    kept: HashMap<String, String>,
}

impl Generator {
    pub fn load() -> Result<Self> {
        let mut grammar = HashMap::new();
        for file in fs::read_dir(GRAMMARS)? {
            let keys: HashMap<String, Vec<String>> = toml::from_str(&fs::read_to_string(file?.path())?)?;
            grammar.extend(keys.into_iter().map(|(key, texts)| (key, texts.iter().map(|text| pieces(text)).collect())));
        }
        let list = fs::read_to_string(WORDS)?;
        let lines = list.lines().filter(|line| !line.starts_with('#'));
        let mut words: Vec<_> = lines.flat_map(str::split_whitespace).map(String::from).collect();
        Rng::with_seed(1).shuffle(&mut words);
        Ok(Self { grammar, words })
    }

    /// Whole entries of `key`, of at least `bytes` in all. The same arguments give the same log.
    pub fn log(&self, key: &str, bytes: usize, seed: u64) -> Result<Vec<u8>> {
        let mut state = State { rng: Rng::with_seed(seed), milliseconds: 0, count: 0, kept: HashMap::new() };
        let mut log = String::new();
        while log.len() < bytes {
            state.kept.clear();
            state.milliseconds += state.rng.u64(..2000);
            self.expand(key, &mut state, &mut log)?;
        }
        Ok(log.into_bytes())
    }

    fn expand(&self, key: &str, state: &mut State, log: &mut String) -> Result<()> {
        let Some(texts) = self.grammar.get(key) else {
            *log += &self.built_in(key, state).with_context(|| format!("no grammar defines `{key}`"))?;
            return Ok(());
        };
        for piece in &texts[state.rng.usize(..texts.len())] {
            match piece {
                Piece::Text(text) => *log += text,
                Piece::Key { name, max_copies } => {
                    (0..state.rng.u32(1..=*max_copies)).try_for_each(|_| self.expand(name, state, log))?;
                }
                Piece::Kept(name) => match state.kept.get(name) {
                    Some(text) => *log += text,
                    None => {
                        let start = log.len();
                        self.expand(name, state, log)?;
                        state.kept.insert(name.clone(), log[start..].to_owned());
                    }
                },
                Piece::Number(least, most) => *log += &state.rng.u32(*least..=*most).to_string(),
                Piece::Hex(length) => log.extend((0..*length).map(|_| state.rng.digit(16))),
                Piece::Alphanumeric(length) => log.extend((0..*length).map(|_| state.rng.alphanumeric())),
            }
        }
        Ok(())
    }

    fn built_in(&self, name: &str, state: &mut State) -> Option<String> {
        let seconds = state.milliseconds / 1000;
        // Zipf's law: the nth word is about n times as rare as the first.
        let mut word = || &self.words[(self.words.len() as f64).powf(state.rng.f64()) as usize - 1];
        Some(match name {
            "word" => word().clone(),
            "WORD" => word().to_uppercase(),
            "Word" => word().split_at_checked(1).map(|(first, rest)| first.to_uppercase() + rest)?,
            "date" => format!("Jul {:2}", 9 + seconds / 86_400),
            "clock" => format!("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60),
            "uptime" => format!("{seconds:5}.{:03}000", state.milliseconds % 1000),
            "count" => {
                state.count += 1;
                format!("{:<2}", state.count - 1)
            }
            "restart" => {
                state.count = 0;
                String::new()
            }
            _ => return None,
        })
    }
}

/// A brace that opens no placeholder, as in JSON, is text.
fn pieces(text: &str) -> Vec<Piece> {
    let mut parts = text.split('{');
    let mut pieces = Vec::from_iter(parts.next().map(|start| Piece::Text(start.into())));
    for part in parts {
        match part.split_once('}').and_then(|(inside, rest)| Some((placeholder(inside)?, rest))) {
            Some((piece, rest)) => pieces.extend([piece, Piece::Text(rest.into())]),
            None => pieces.push(Piece::Text(format!("{{{part}"))),
        }
    }
    pieces
}

fn placeholder(inside: &str) -> Option<Piece> {
    let length = |letter| inside.strip_prefix(letter)?.parse().ok();
    if let Some(name) = inside.strip_prefix('=') {
        Some(Piece::Kept(name.into()))
    } else if let Some(piece) = length('x').map(Piece::Hex).or(length('a').map(Piece::Alphanumeric)) {
        Some(piece)
    } else if inside.starts_with(char::is_alphabetic) {
        let (name, copies) = inside.split_once('*').unwrap_or((inside, "1"));
        Some(Piece::Key { name: name.into(), max_copies: copies.parse().ok()? })
    } else {
        let (least, most) = inside.split_once('-')?;
        Some(Piece::Number(least.parse().ok()?, most.parse().ok()?))
    }
}
