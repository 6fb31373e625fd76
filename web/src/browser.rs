//! The few things that the page asks of the browser. None of them stores or sends anything.

use gloo::timers::callback::Timeout;
use gloo::utils::{body, document, document_element, window};
use js_sys::Array;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    Blob, File, FileList, HtmlAnchorElement, HtmlDocument, HtmlElement, HtmlTextAreaElement, MediaQueryList, Url,
};
use whyfail_core::Lang;

/// Long enough for any browser to have started the download.
const DOWNLOAD_MS: u32 = 30_000;

pub fn language() -> Lang {
    Lang::from_locale(&window().navigator().language().unwrap_or_default())
}

pub fn dark_preference() -> Option<MediaQueryList> {
    window().match_media("(prefers-color-scheme: dark)").ok()?
}

pub fn hash() -> String {
    window().location().hash().unwrap_or_default()
}

/// Leaves the catalogue, if it is open.
pub fn open_diagnosis() {
    if !hash().is_empty() {
        drop(window().location().set_hash(""));
    }
}

pub fn set_page_attributes(lang: Lang, is_dark: bool) {
    for (name, value) in [("lang", lang.pick("en", "zh-Hans")), ("data-theme", if is_dark { "dark" } else { "light" })]
    {
        document_element().set_attribute(name, value).expect("the names are valid");
    }
}

pub fn blob(text: &str) -> Blob {
    Blob::new_with_str_sequence(&Array::of1(&text.into())).expect("text makes a blob")
}

pub fn files(list: Option<FileList>) -> Vec<File> {
    list.map(|list| (0..list.length()).filter_map(|index| list.get(index)).collect()).unwrap_or_default()
}

pub async fn copy(text: &str) -> bool {
    // A page served over plain HTTP, as on many closed networks, has no clipboard API.
    let has_api = window().is_secure_context();
    has_api && JsFuture::from(window().navigator().clipboard().write_text(text)).await.is_ok()
        || copy_by_selection(text).unwrap_or(false)
}

fn copy_by_selection(text: &str) -> Result<bool, JsValue> {
    let focused = document().active_element().and_then(|element| element.dyn_into::<HtmlElement>().ok());
    let carrier: HtmlTextAreaElement = document().create_element("textarea")?.unchecked_into();
    carrier.set_class_name("unseen");
    carrier.set_value(text);
    body().append_child(&carrier)?;
    carrier.select();
    let copied = document().unchecked_into::<HtmlDocument>().exec_command("copy");
    carrier.remove();
    focused.map(|element| element.focus()).transpose()?;
    copied
}

pub fn save(name: &str, text: &str) -> Result<(), JsValue> {
    let url = Url::create_object_url_with_blob(&blob(text))?;
    let link: HtmlAnchorElement = document().create_element("a")?.unchecked_into();
    link.set_href(&url);
    link.set_download(name);
    link.click();
    Timeout::new(DOWNLOAD_MS, move || drop(Url::revoke_object_url(&url))).forget();
    Ok(())
}
