//! Usage: minify TARGET FILE... Minifies each script if TARGET is `small`, or else translates it.

use oxc::minifier::{CompressOptions, MangleOptions};
use oxc::{CompilerInterface, codegen::CodegenReturn, span::SourceType, transformer::TransformOptions};

struct Tool(Option<TransformOptions>);

impl CompilerInterface for Tool {
    fn transform_options(&self) -> Option<&TransformOptions> {
        self.0.as_ref()
    }
    fn compress_options(&self) -> Option<CompressOptions> {
        self.0.is_none().then(CompressOptions::smallest)
    }
    fn mangle_options(&self) -> Option<MangleOptions> {
        self.0.is_none().then(MangleOptions::default)
    }
    fn after_codegen(&mut self, printed: CodegenReturn) {
        println!("{}", printed.code.replace('\n', " "));
    }
}

fn main() {
    let words = Vec::from_iter(std::env::args());
    let mut tool = Tool(TransformOptions::from_target(&words[1]).ok());
    for file in &words[2..] {
        let text = std::fs::read_to_string(file).unwrap();
        tool.compile(&text, SourceType::from_path(file).unwrap(), file.as_ref());
    }
}
