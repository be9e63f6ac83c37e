//! Reads the members of JSON objects that other tools print.

pub type Json<'a> = nojson::RawJsonValue<'a, 'a>;

pub fn member<'a>(object: Json<'a>, key: &str) -> Option<Json<'a>> {
    object.to_member(key).ok()?.optional()
}

pub fn string(value: Json) -> Option<String> {
    Some(value.to_unquoted_string_str().ok()?.into())
}

/// A member that is a string.
pub fn text(object: Json, key: &str) -> Option<String> {
    string(member(object, key)?)
}
