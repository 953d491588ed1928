# Model-written. The slots and the form of the bot whose examples are in nlu.yml.
version: "3.1"

slots:
  city:
    type: text
    mappings:
      - {type: from_entity, entity: city}
  day:
    type: text
    mappings:
      - {type: from_entity, entity: day}
  signature:
    type: bool
    mappings:
      - {type: custom}

forms:
  redirect_form:
    required_slots: [city, day, signature]

responses:
  utter_ask_city:
    - text: Which city should the parcel go to?
  utter_ask_day:
    - text: On which day should it arrive?
  utter_ask_signature:
    - text: Do you want a signature on delivery?
