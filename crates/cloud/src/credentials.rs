//! Finds a key where Alibaba's own tools keep one. No metadata service is ever asked.

use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

/// How many roles may be taken, each by way of the one before.
const LONGEST_CHAIN: usize = 5;

/// It has no `Debug`, so that nothing can print it.
#[derive(Clone)]
pub(crate) struct Key {
    pub id: String,
    pub secret: String,
    pub token: Option<String>,
}

pub(crate) struct Role {
    pub arn: String,
    pub external_id: String,
}

/// Who asks, and in which region unless another is named.
#[derive(Default)]
pub struct Login {
    pub(crate) key: Option<Key>,
    /// The roles to take with that key, in order.
    pub(crate) roles: Vec<Role>,
    pub region: Option<String>,
}

/// The aliyun CLI's config.json.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Config {
    current: String,
    profiles: Vec<Profile>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Profile {
    name: String,
    mode: String,
    region_id: String,
    access_key_id: String,
    access_key_secret: String,
    sts_token: String,
    ram_role_arn: String,
    external_id: String,
    source_profile: String,
    process_command: String,
}

impl Login {
    /// A profile that is named comes first, then the variables, and then the CLI's current profile.
    pub fn find(named: Option<&str>) -> Result<Self> {
        let region = variable("REGION_ID").or_else(|| variable("REGION"));
        let secret = variable("ACCESS_KEY_SECRET").or_else(|| variable("SECRET_KEY"));
        match (variable("ACCESS_KEY_ID").or_else(|| variable("ACCESS_KEY")), secret) {
            _ if named.is_some() => {}
            (Some(id), Some(secret)) => {
                let key = Key { id, secret, token: variable("SECURITY_TOKEN") };
                let of_the_profile =
                    || Some(Config::read().ok()?.chosen(None).ok()??.region_id.clone());
                let region = region.or_else(of_the_profile).filter(|it| !it.is_empty());
                return Ok(Self { key: Some(key), roles: Vec::new(), region });
            }
            (None, None) => {}
            _ => bail!(
                "set both ALIBABA_CLOUD_ACCESS_KEY_ID and ALIBABA_CLOUD_ACCESS_KEY_SECRET, or neither"
            ),
        }
        let config = Config::read()?;
        let Some(profile) = config.chosen(named)? else {
            return Ok(Self { region, ..Self::default() });
        };
        let region = region.or(Some(profile.region_id.clone())).filter(|it| !it.is_empty());
        Ok(Self { region, ..config.login(profile, 0)? })
    }
}

/// Terraform and older tools spell the start of each name in their own ways.
fn variable(name: &str) -> Option<String> {
    let values =
        ["ALIBABA_CLOUD", "ALIBABACLOUD", "ALICLOUD"].map(|it| env::var(format!("{it}_{name}")));
    values.into_iter().flatten().map(|it| it.trim().to_owned()).find(|it| !it.is_empty())
}

impl Config {
    fn read() -> Result<Self> {
        let is_off =
            variable("CLI_PROFILE_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let Some(home) = env::home_dir().filter(|_| !is_off) else { return Ok(Self::default()) };
        let path = home.join(".aliyun/config.json");
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            read => read
                .map_err(Into::into)
                .and_then(|it| parse(&it))
                .with_context(|| format!("cannot read {}", path.display())),
        }
    }

    fn chosen(&self, named: Option<&str>) -> Result<Option<&Profile>> {
        match named.map(str::to_owned).or_else(|| variable("PROFILE")) {
            Some(name) => self.named(&name).map(Some),
            None => Ok(self.named(&self.current).ok()),
        }
    }

    fn named(&self, name: &str) -> Result<&Profile> {
        let found = self.profiles.iter().find(|it| it.name == name);
        found.with_context(|| format!("~/.aliyun/config.json has no profile {name:?}"))
    }

    fn login(&self, profile: &Profile, depth: usize) -> Result<Login> {
        let Profile { name, mode, .. } = profile;
        ensure!(
            depth < LONGEST_CHAIN,
            "the profile {name:?} leads back to itself, or through too many others"
        );
        let mut login = match mode.as_str() {
            "ChainableRamRoleArn" => self.login(self.named(&profile.source_profile)?, depth + 1)?,
            "External" => self.login(&external(profile)?, depth + 1)?,
            // For the last two the CLI keeps the key of its latest login, and only it can renew that.
            "" | "AK" | "StsToken" | "RamRoleArn" | "CloudSSO" | "OAuth" => {
                let [id, secret, token] =
                    [&profile.access_key_id, &profile.access_key_secret, &profile.sts_token]
                        .map(|it| it.trim().to_owned());
                ensure!(
                    !id.is_empty() && !secret.is_empty(),
                    "the profile {name:?} holds no key; run `aliyun configure`"
                );
                let token =
                    Some(token).filter(|it| !it.is_empty() && mode != "AK" && mode != "RamRoleArn");
                Login { key: Some(Key { id, secret, token }), ..Login::default() }
            }
            _ => bail!(
                "the profile {name:?} has the mode {mode}, which ros-mock cannot use. Set ALIBABA_CLOUD_ACCESS_KEY_ID \
                 and ALIBABA_CLOUD_ACCESS_KEY_SECRET, or let the aliyun CLI make the calls and give its output to --from"
            ),
        };
        if mode.ends_with("RamRoleArn") {
            login.roles.push(Role {
                arn: profile.ram_role_arn.clone(),
                external_id: profile.external_id.clone(),
            });
        }
        Ok(login)
    }
}

/// The profile that a command of the user's prints.
fn external(profile: &Profile) -> Result<Profile> {
    let run = || {
        let words = shlex::split(&profile.process_command).unwrap_or_default();
        let (program, arguments) =
            words.split_first().context("it is empty, or has an open quote")?;
        let output = Command::new(program).args(arguments).stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "it ended with {}", output.status);
        parse(&output.stdout)
    };
    let printed = run().with_context(|| {
        format!("the process_command of the profile {:?} gave no key", profile.name)
    })?;
    Ok(Profile { name: profile.name.clone(), ..printed })
}

/// The parser's own message may quote a value, and that may be a secret.
fn parse<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    serde_json::from_str(&text)
        .map_err(|it| anyhow!("its line {} is not the JSON that the aliyun CLI writes", it.line()))
}
