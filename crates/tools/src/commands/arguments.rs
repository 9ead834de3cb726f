//! A diagnostic command's parameters, and the words that it has been given.

use davit_natives::support::illegal_argument;
use davit_runtime::{Result, Thread};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// `name`, `name=true` or `name=false`.
    Switch,
    /// `name=value`.
    Option,
    /// It is known by its position.
    Required,
    Optional,
    /// All the words, which the JDK reads itself.
    Rest,
}

#[derive(Clone, Copy)]
pub struct Parameter(pub &'static str, pub Form, pub &'static str);

#[derive(Default)]
pub struct Arguments(Vec<(&'static str, String)>);

/// Splits at separators that are outside quotes, and drops the quotes.
pub fn split(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    for character in text.chars() {
        match quote {
            None if is_separator(character) => words.push(String::new()),
            None if matches!(character, '"' | '\'') => quote = Some(character),
            Some(open) if open == character => quote = None,
            _ => words.last_mut().expect("it starts with one").push(character),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

impl Arguments {
    pub fn parse(thread: &Thread, parameters: &[Parameter], text: &str) -> Result<Arguments> {
        match parameters {
            [Parameter(name, Form::Rest, _)] => Ok(Arguments(vec![(name, text.trim().into())])),
            _ => Arguments::of_words(thread, parameters, split(text, char::is_whitespace)),
        }
    }

    pub fn of_words(thread: &Thread, parameters: &[Parameter], words: Vec<String>) -> Result<Arguments> {
        let is_named = |parameter: &&Parameter| matches!(parameter.1, Form::Switch | Form::Option);
        let (mut positional, mut found) = (parameters.iter().filter(|it| !is_named(it)), Vec::new());
        for word in words {
            let (name, value) = word.split_once('=').unwrap_or((&word, ""));
            found.push(match parameters.iter().filter(is_named).find(|parameter| parameter.0 == name) {
                Some(Parameter(_, Form::Switch, _)) if !matches!(&*value.to_lowercase(), "" | "true" | "false") => {
                    return Err(illegal_argument(thread, format!("{name} takes true or false")));
                }
                Some(parameter) => (parameter.0, value.to_owned()),
                None => {
                    let unknown =
                        || illegal_argument(thread, format!("Unknown argument '{word}' in diagnostic command."));
                    (positional.next().ok_or_else(unknown)?.0, word.clone())
                }
            });
        }
        match positional.find(|parameter| parameter.1 == Form::Required) {
            Some(missing) => Err(illegal_argument(thread, format!("The argument '{}' is mandatory.", missing.0))),
            None => Ok(Arguments(found)),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|given| given.0 == name).map(|given| &*given.1)
    }

    /// It is empty if it has not been given.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// `%p` in it is the process id.
    pub fn path(&self, name: &str) -> String {
        self.text(name).replace("%p", &std::process::id().to_string())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| !value.eq_ignore_ascii_case("false"))
    }
}
