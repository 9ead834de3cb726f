//! Finding the JDK whose class library davit runs.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The feature releases that davit can run on, the preferred one first.
pub const SUPPORTED: &[u16] = &[17, 21, 25];

/// Folders whose children are JDKs, on the common distributions.
const SYSTEM_FOLDERS: &[&str] = &["/usr/lib/jvm", "/usr/lib64/jvm", "/usr/java", "/opt/java", "/opt/jdk", "/opt"];
/// The same, under the user's home.
const USER_FOLDERS: &[&str] = &[".sdkman/candidates/java", ".jdks", ".asdf/installs/java"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Jdk {
    /// Absolute, without symbolic links.
    pub home: PathBuf,
    /// The feature release, such as 17.
    pub major: u16,
    /// Such as `17.0.9+9-LTS`.
    pub full_version: String,
}

impl Jdk {
    /// `java.vm.version`, which programs parse as the JDK's. So davit's own version goes in the free text at its end.
    pub fn vm_version(&self) -> String {
        let numbers =
            |text: &'_ str| text.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or("").to_owned();
        let build = self.full_version.split_once('+').and_then(|(_, rest)| numbers(rest).parse().ok()).unwrap_or(0u32);
        format!("{}+{build}-davit-{}", numbers(&self.full_version), env!("CARGO_PKG_VERSION"))
    }
}

/// Looks at `java_home`, `JAVA_HOME`, `java` on the `PATH`, then the usual folders.
///
/// A JDK that the user named is used or refused; the search only passes over those that it found itself.
pub fn find(java_home: Option<&Path>) -> Result<Jdk, String> {
    let variable = env::var_os("JAVA_HOME").filter(|home| !home.is_empty());
    let named =
        java_home.map(|home| ("--java-home", home)).or(variable.as_ref().map(|home| ("JAVA_HOME", home.as_ref())));
    match named {
        Some((origin, home)) => inspect(home).map_err(|problem| advise(&format!("{origin} names {problem}"))),
        None => first_usable(homes_on_path().chain(installed_homes())),
    }
}

fn homes_on_path() -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders
        .into_iter()
        .filter_map(|folder| Some(folder.join("java").canonicalize().ok()?.parent()?.parent()?.to_owned()))
}

fn installed_homes() -> impl Iterator<Item = PathBuf> {
    let personal = USER_FOLDERS.iter().filter_map(|folder| Some(env::home_dir()?.join(folder)));
    SYSTEM_FOLDERS.iter().map(PathBuf::from).chain(personal).flat_map(|folder| {
        let mut homes: Vec<_> =
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        homes.sort();
        homes
    })
}

fn first_usable(homes: impl Iterator<Item = PathBuf>) -> Result<Jdk, String> {
    let mut first_problem = None;
    for home in homes.filter(|home| home.join("release").is_file()) {
        match inspect(&home) {
            Ok(jdk) => return Ok(jdk),
            Err(problem) => _ = first_problem.get_or_insert(problem),
        }
    }
    let found = first_problem.map(|problem| format!(" The search found {problem}")).unwrap_or_default();
    Err(advise(&format!("no usable JDK is installed.{found}")))
}

/// An error completes a sentence, such as "JAVA_HOME names ...".
fn inspect(home: &Path) -> Result<Jdk, String> {
    let refuse = |reason: &str| format!("{}, which {reason}.", home.display());
    let resolved = home.canonicalize().map_err(|error| refuse(&format!("cannot be opened: {error}")))?;
    if let Some(problem) = davit_home::staleness(&resolved) {
        return Err(refuse(&problem));
    }
    let release =
        fs::read_to_string(resolved.join("release")).map_err(|_| refuse("is not a JDK: it has no release file"))?;
    let value = |key| Some(release.lines().find_map(|line| line.strip_prefix(key))?.trim().trim_matches('"'));
    let version = value("JAVA_VERSION=").unwrap_or("");
    let major = feature_release(version).ok_or_else(|| refuse("has no JAVA_VERSION in its release file"))?;
    if !SUPPORTED.contains(&major) {
        return Err(refuse(&format!("is JDK {major}")));
    }
    match ["lib/modules", "lib/libjava.so"].into_iter().find(|file| !resolved.join(file).is_file()) {
        Some(file) => Err(refuse(&format!("is incomplete: it has no {file}"))),
        None => {
            Ok(Jdk { home: resolved, major, full_version: value("JAVA_RUNTIME_VERSION=").unwrap_or(version).into() })
        }
    }
}

fn feature_release(version: &str) -> Option<u16> {
    version.strip_prefix("1.").unwrap_or(version).split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn advise(problem: &str) -> String {
    let releases = SUPPORTED.iter().map(u16::to_string).collect::<Vec<_>>().join(" or ");
    let release = SUPPORTED[0];
    let has = |tool: &str| Path::new("/usr/bin").join(tool).exists();
    let command = if has("dnf") {
        format!("sudo dnf install java-{release}-openjdk-devel")
    } else if has("zypper") {
        format!("sudo zypper install java-{release}-openjdk-devel")
    } else if has("pacman") {
        format!("sudo pacman -S jdk{release}-openjdk")
    } else {
        format!("sudo apt install openjdk-{release}-jdk-headless")
    };
    format!(
        "{problem}\ndavit needs the class library of OpenJDK {releases}. \
         Name one with --java-home or JAVA_HOME, or install it:\n    {command}"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fake_jdk(version: &str) -> tempfile::TempDir {
        let home = tempfile::tempdir().unwrap();
        fs::create_dir(home.path().join("lib")).unwrap();
        for file in ["release", "lib/modules", "lib/libjava.so"] {
            fs::write(home.path().join(file), format!("JAVA_VERSION_DATE=\"x\"\nJAVA_VERSION=\"{version}\"\n"))
                .unwrap();
        }
        home
    }

    #[test]
    fn the_search_passes_over_unsupported_releases() {
        let homes = [fake_jdk("1.8.0_392"), fake_jdk("17-ea")];
        let jdk = first_usable(homes.iter().map(|home| home.path().to_owned())).unwrap();
        assert_eq!((jdk.major, jdk.full_version.as_str()), (17, "17-ea"));
        assert!(jdk.vm_version().starts_with("17+0-davit-"));
        assert!(Jdk { full_version: "21.0.4+7-LTS".into(), ..jdk }.vm_version().starts_with("21.0.4+7-davit-"));
    }

    #[test]
    fn a_named_jdk_is_refused_with_advice() {
        let message = find(Some(fake_jdk("1.8.0_392").path())).unwrap_err();
        assert!(message.starts_with("--java-home names") && message.contains("is JDK 8") && message.contains("sudo"));
        assert!(find(Some(Path::new("/no/such/folder"))).unwrap_err().contains("cannot be opened"));
    }
}
