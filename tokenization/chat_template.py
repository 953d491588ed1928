"""`dialogue.read_messages` in Jinja, for `apply_chat_template` and for servers that only run templates."""

from ..dialogue import CALL_KEYS, ROLE_KEYS, ROLE_NAMES, TEXT_KEYS, TEXT_PARTS

_NAMES = {
    "role_of": {name: role for role, names in ROLE_NAMES.items() for name in names.split()},
    "role_keys": ROLE_KEYS,
    "text_keys": TEXT_KEYS,
    "call_keys": CALL_KEYS,
    "text_parts": TEXT_PARTS,
}
CHAT_TEMPLATE = "".join(f"{{%- set {name} = {value!r} -%}}\n" for name, value in _NAMES.items())
CHAT_TEMPLATE += """\
{%- set read = namespace(roles=[], turns=[]) -%}
{%- for message in messages -%}
  {%- set given = message.items() | rejectattr(1, 'none') | list -%}
  {%- set name = dict(given)[role_keys | select('in', dict(given)) | first] | string -%}
  {%- set role = role_of.get(name | lower | reject('in', ' _-.:') | join) -%}
  {%- if not role %}{{ raise_exception('The role ' ~ name ~ ' is unknown. Use "user" or "assistant".') }}{% endif -%}
  {%- set text = dict(given).get(text_keys | select('in', dict(given)) | first | default(none), []) -%}
  {%- set found = namespace(texts=[]) -%}
  {%- for part in ([text] if text is string or text is mapping else text) -%}
    {%- if part is string or (part.get('type') in text_parts and part.get('text') is string) -%}
      {%- set found.texts = found.texts + [part if part is string else part.text] -%}
    {%- endif -%}
  {%- endfor -%}
  {%- set only_calls = given | selectattr(0, 'in', call_keys) | selectattr(1) | list and not found.texts | join -%}
  {%- set read.roles = read.roles + [role] -%}
  {%- if found.texts and not only_calls %}{% set read.turns = read.turns + [(role, found.texts)] %}{% endif -%}
{%- endfor -%}
{%- set roles = read.roles -%}
{%- set is_agent = 'assistant' not in roles and ('user' not in roles or 'system' in roles[roles.index('user'):]) -%}
{{ cls_token }}
{%- for role, texts in read.turns if role in ('user', 'system' if is_agent else 'assistant') -%}
  {%- if loop.first and role == 'user' %} {{ sys_token }}{% endif %} {{ usr_token if role == 'user' else sys_token }}
  {%- if prompts and texts | join %}{{ prompts['user' if role == 'user' else 'assistant'] }}{% endif -%}
  {{- ' ' ~ texts | join('\\n') -}}
{%- endfor -%}
"""


def template_with_prompts(user: str, assistant: str) -> str:
    """The template, with each speaker's prompt after its marker."""
    prompts = {"user": f" {user.strip()}".rstrip(), "assistant": f" {assistant.strip()}".rstrip()}
    return f"{{%- set prompts = {prompts!r} -%}}\n{CHAT_TEMPLATE}"
