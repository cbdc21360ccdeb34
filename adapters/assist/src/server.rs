//! Where a request goes, and which key goes with it. Only options and the environment have a say.

use reqwest::Url;
use std::net::IpAddr;
use std::str::FromStr;
use stockflow_api::Error;

const OWN_KEY: &str = "STOCKFLOW_LLM_API_KEY";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Provider {
    /// Any server with OpenAI's chat completions.
    #[default]
    OpenAi,
    Anthropic,
}

impl FromStr for Provider {
    type Err = String;

    fn from_str(name: &str) -> Result<Provider, String> {
        match name.to_ascii_lowercase().as_str() {
            "openai" | "ollama" => Ok(Provider::OpenAi),
            "anthropic" => Ok(Provider::Anthropic),
            _ => Err(format!("`{name}` is neither `openai` nor `anthropic`")),
        }
    }
}

/// What the command line says.
#[derive(Default)]
pub struct Choices {
    pub provider: Option<Provider>,
    pub base_url: Option<String>,
    pub model_id: Option<String>,
}

pub struct Server {
    pub provider: Provider,
    /// It ends in a slash, and holds nothing secret.
    pub base_url: Url,
    pub model_id: String,
    pub(crate) key: Option<Key>,
}

pub(crate) struct Key {
    pub variable: &'static str,
    pub secret: String,
}

impl Server {
    /// Takes each setting from `choices`, or else from the environment, or else by default.
    pub fn choose(
        choices: Choices,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Server, Error> {
        let variable = |name: &str| {
            environment(name).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
        };
        let usual = variable("STOCKFLOW_LLM_PROVIDER").map(|name| name.parse::<Provider>());
        let provider = choices.provider.map(Ok).or(usual.clone()).transpose();
        let provider = provider
            .map_err(|message| Error::invalid(message, "Correct STOCKFLOW_LLM_PROVIDER."))?
            .unwrap_or_default();
        // Variables that were set for one provider say nothing about another.
        let setting = |name: &str| {
            variable(name).filter(|_| usual.as_ref().is_none_or(|usual| *usual == Ok(provider)))
        };
        let (default_url, default_model) = match provider {
            Provider::OpenAi => ("http://localhost:11434", "qwen3"),
            Provider::Anthropic => ("https://api.anthropic.com", "claude-sonnet-5"),
        };
        let usual_url = setting("STOCKFLOW_LLM_BASE_URL");
        let given_url = choices.base_url.as_deref().or(usual_url.as_deref());
        let base_url = parse_base_url(provider, given_url.unwrap_or(default_url))?;
        let model_id = choices.model_id.or_else(|| setting("STOCKFLOW_LLM_MODEL_ID"));
        let model_id = model_id.unwrap_or(default_model.into());
        let mut server = Server { provider, base_url, model_id, key: None };

        let is_usual = usual_url.is_none_or(|url| server.is_at(&url));
        let own_key = setting(OWN_KEY).filter(|_| is_usual).map(|secret| (OWN_KEY, secret));
        let key = own_key
            .or_else(|| server.providers_key().and_then(|name| Some((name, variable(name)?))));
        match key {
            Some((name, secret)) if !secret.bytes().all(|byte| byte.is_ascii_graphic()) => {
                let message = format!("{name} has characters that no key has");
                return Err(Error::invalid(message, "Copy the key again."));
            }
            Some((variable, secret)) => server.key = Some(Key { variable, secret }),
            None if !server.is_local() && server.providers_key().is_some() => {
                let message = format!("{} needs a key", server.base_url);
                return Err(Error::invalid(message, server.key_hint()));
            }
            None => {}
        }
        Ok(server)
    }

    /// The variable of the provider's own tools, if that key belongs at this address.
    fn providers_key(&self) -> Option<&'static str> {
        match self.provider {
            Provider::OpenAi => self.is_at("https://api.openai.com").then_some("OPENAI_API_KEY"),
            Provider::Anthropic => (self.is_at("https://api.anthropic.com") || self.is_local())
                .then_some("ANTHROPIC_API_KEY"),
        }
    }

    fn is_at(&self, address: &str) -> bool {
        Url::parse(address).is_ok_and(|url| url.origin() == self.base_url.origin())
    }

    pub(crate) fn is_local(&self) -> bool {
        let host = self.base_url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }

    /// Whether a key would cross a network unencrypted.
    pub fn exposes_key(&self) -> bool {
        self.key.is_some() && self.base_url.scheme() == "http" && !self.is_local()
    }

    pub(crate) fn key_hint(&self) -> String {
        match (&self.key, self.providers_key()) {
            (Some(key), _) => format!("Check the key in {}, and what it may use.", key.variable),
            (None, Some(name)) => format!("Set {name}."),
            (None, None) => format!(
                "No key was sent. Set {OWN_KEY}, and let no other STOCKFLOW_LLM_ variable name another server."
            ),
        }
    }

    /// Some servers repeat the key in their complaints.
    pub(crate) fn without_key(&self, text: &str) -> String {
        self.key.as_ref().map_or(text.into(), |key| text.replace(&key.secret, "[key]"))
    }
}

/// The errors do not repeat the address, as it may hold a password.
fn parse_base_url(provider: Provider, text: &str) -> Result<Url, Error> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| {
        let hint = "Give one such as `http://localhost:8080/v1`.";
        Error::invalid("the base URL is not an HTTP or HTTPS address", hint)
    })?;
    let extras = [Some(url.username()), url.password(), url.query(), url.fragment()];
    if extras.iter().flatten().any(|part| !part.is_empty()) {
        let message = "the base URL has a user, a password, a query or a fragment";
        return Err(Error::invalid(message, format!("Leave it out. A key goes in {OWN_KEY}.")));
    }
    let path = url.path().trim_end_matches('/');
    // Anthropic's base URLs are customarily written without the version, and OpenAI's with it.
    let lacks_version = match provider {
        Provider::OpenAi => path.is_empty(),
        Provider::Anthropic => !path.ends_with("/v1"),
    };
    url.set_path(&format!("{path}{}/", if lacks_version { "/v1" } else { "" }));
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Settings are written `name=value`. Those in lower case are options.
    fn chosen(settings: &str) -> String {
        let get = |name: &str| {
            let mut pairs = settings.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|(key, _)| *key == name).map(|(_, value)| value.to_owned())
        };
        let provider = get("provider").map(|name| name.parse().unwrap());
        let choices = Choices { provider, base_url: get("url"), model_id: get("model") };
        match Server::choose(choices, |name| get(name.trim_start_matches("STOCKFLOW_LLM_"))) {
            Ok(Server { base_url, model_id, key, .. }) => {
                format!("{base_url} {model_id} {}", key.map_or("-".into(), |key| key.secret))
            }
            Err(error) => error.message,
        }
    }

    #[test]
    fn options_come_before_variables_and_defaults() {
        for (settings, expected) in [
            ("", "http://localhost:11434/v1/ qwen3 -"),
            ("BASE_URL= MODEL_ID=", "http://localhost:11434/v1/ qwen3 -"),
            ("BASE_URL=http://a.test/api MODEL_ID=m", "http://a.test/api/ m -"),
            (
                "BASE_URL=http://a.test MODEL_ID=m url=http://b.test model=n",
                "http://b.test/v1/ n -",
            ),
            ("PROVIDER=anthropic url=https://a.test/x model=m", "https://a.test/x/v1/ m -"),
            ("PROVIDER=other", "`other` is neither `openai` nor `anthropic`"),
            ("url=localhost:8080", "the base URL is not an HTTP or HTTPS address"),
            ("url=http://u:p@a.test", "the base URL has a user, a password, a query or a fragment"),
        ] {
            assert_eq!(chosen(settings), expected, "{settings}");
        }
    }

    #[test]
    fn a_key_goes_only_to_its_own_provider() {
        for (settings, key) in [
            ("", "-"),
            ("url=https://api.openai.com", "openai"),
            ("url=http://api.openai.com", "-"),
            ("url=https://api.openai.com.a.test", "-"),
            ("url=https://api.anthropic.com", "-"),
            ("provider=anthropic", "anthropic"),
            ("provider=anthropic BASE_URL=https://a.test", "-"),
            ("provider=anthropic PROVIDER=openai BASE_URL=https://a.test API_KEY=own", "anthropic"),
            ("provider=openai PROVIDER=anthropic API_KEY=own", "-"),
            ("url=https://a.test API_KEY=own", "own"),
            ("url=https://a.test/v2 BASE_URL=https://a.test API_KEY=own", "own"),
            ("url=https://b.test BASE_URL=https://a.test API_KEY=own", "-"),
        ] {
            let all = format!("{settings} OPENAI_API_KEY=openai ANTHROPIC_API_KEY=anthropic");
            assert_eq!(chosen(&all).rsplit(' ').next(), Some(key), "{settings}");
        }
        assert_eq!(chosen("provider=anthropic"), "https://api.anthropic.com/v1/ needs a key");
        assert_eq!(chosen("API_KEY=a\nb"), "STOCKFLOW_LLM_API_KEY has characters that no key has");
    }
}
