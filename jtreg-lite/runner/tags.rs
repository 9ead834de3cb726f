//! The jtreg tags in a test's first comment.

pub struct Tags {
    /// For each `@run`: the VM's options, the main class and its arguments.
    pub runs: Vec<Vec<String>>,
    pub modules: Vec<String>,
    /// Every `@requires` holds.
    pub applies: bool,
    pub davit_only: bool,
}

impl Tags {
    /// `None` for a file without `@test`.
    pub fn parse(class: &str, source: &str, jdk_major: u32) -> Result<Option<Tags>, String> {
        let comment = source.split("*/").next().unwrap_or_default();
        let lines = comment.lines().filter_map(|line| line.trim_start_matches([' ', '/', '*']).strip_prefix('@'));
        let mut tags = Tags { runs: Vec::new(), modules: Vec::new(), applies: true, davit_only: false };
        let mut is_test = false;
        for line in lines {
            let words: Vec<_> = line.split_whitespace().collect();
            let owned = |words: &[&str]| words.iter().map(ToString::to_string).collect::<Vec<_>>();
            match words[..] {
                ["test"] => is_test = true,
                ["summary", ..] => {}
                ["key", "davit-only"] => tags.davit_only = true,
                ["modules", ref packages @ ..] => tags.modules.extend(owned(packages)),
                ["run", "main" | "main/othervm", ref arguments @ ..] => tags.runs.push(owned(arguments)),
                ["requires", "jdk.version.major", relation @ ("<" | "<=" | "==" | ">=" | ">"), version] => {
                    let version: u32 = version.parse().map_err(|_| format!("@{line} needs a number"))?;
                    let symbol = ['<', '=', '>'][(jdk_major.cmp(&version) as i8 + 1) as usize];
                    tags.applies &= relation.contains(symbol);
                }
                _ if is_test => return Err(format!("unsupported tag @{line}")),
                _ => {}
            }
        }
        if tags.runs.is_empty() {
            tags.runs.push(vec![class.into()]);
        }
        Ok(is_test.then_some(tags))
    }
}
