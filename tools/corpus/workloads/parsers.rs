//! Usage: parsers ROUNDS MARKDOWN JSON. Gives three parsing libraries similar shares of the work.

use std::{env, fs};

use pulldown_cmark::{html, Options, Parser};
use regex_lite::Regex;
use serde_json::Value;

fn main() {
    let args: Vec<String> = env::args().collect();
    let [markdown, json] = [2, 3].map(|index| fs::read_to_string(&args[index]).unwrap());
    let patterns = [r"(\w+)\s+(\w+ing)\b", r"\[([^\]]+)\]\(([^)]+)\)", r"(?i)\b\d+|block|frame"];
    let patterns = patterns.map(|pattern| Regex::new(pattern).unwrap());
    for _ in 0..args[1].parse().unwrap() {
        let mut page = String::new();
        html::push_html(&mut page, Parser::new_ext(&markdown, Options::all()));
        let value: Value = serde_json::from_str(&json).unwrap();
        let (compact, pretty) = (value.to_string(), serde_json::to_string_pretty(&value).unwrap());
        let lines = markdown.lines().take(json.len() / 500);
        let count = |line| patterns.iter().map(|it| it.captures_iter(line).count()).sum::<usize>();
        let matches: usize = lines.map(count).sum();
        println!("{} {} {} {matches}", page.len(), compact.len(), pretty.len());
    }
}
