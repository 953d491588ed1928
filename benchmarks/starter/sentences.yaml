# Model-written sentences of the system and the user, for each type of slot where it matters.
# {n} is the slot's noun, and {v} and {other} are two of its values.
descriptions:
  feature: ["Whether {n} is wanted", "Whether it has {n}", "Whether to include {n}", "Flag indicating if it comes with {n}", "Does the user want {n}?", "Whether {n} is available", "Boolean flag for whether the offer includes {n}", "Option to add {n}"]
  quality: ["Whether it is {n}", "Whether it should be {n}", "Boolean flag indicating if it is {n}", "True if it must be {n}"]
  count: ["Number of {n}", "How many {n}", "The number of {n} in the request", "Count of {n}", "Total {n} needed"]
  value: ["The {n}", "{n}", "The {n} that the user gives", "{n} for the request", "Preferred {n}", "The customer's {n}", "Type of {n} that is wanted", "Which {n} to search for", "The {n} of the item", "{n} chosen by the user"]
names:
  feature: ["{n}", "has {n}", "wants {n}", "with {n}", "add {n}"]
  quality: ["{n}", "is {n}"]
  count: ["{n}", "number of {n}", "num {n}", "{n} count"]
  value: ["{n}"]
questions:
  feature: ["Would you like {n}?", "Do you need {n}?", "Should I add {n}?", "With {n}?"]
  quality: ["Should it be {n}?", "Do you want it {n}?", "Is it {n}?"]
  count: ["How many {n}?", "For how many {n}?", "And the number of {n}?", "How many {n} will there be?"]
  value: ["What is the {n}?", "What's your {n}?", "Which {n}?", "Could you give me the {n}, please?", "May I have your {n}?", "And the {n}?", "Please enter the {n}.", "What {n} would you like?", "Do you have a {n} in mind?", "What kind of {n} are you looking for?", "We have plenty to choose from. What {n} do you want?", "I found several. Which {n} do you prefer?", "Can you tell me the {n}?"]
preferences: ["Any particular {n}?", "Do you have a preference for the {n}?", "Is there a specific {n} that you want?", "There are a few. Does the {n} matter?", "Do you care about the {n}?"]  # "no" waives the slot
alternatives: ["Would you prefer {v} or {other}?", "{other} or {v}?", "We have {other} and {v}. Which would you like?", "There is one with {v} and one with {other}. Any preference?"]
phrases:
  feature: {"yes": ["with {n}", "that has {n}", "including {n}", "that offers {n}", "plus {n}"], "no": ["without {n}", "with no {n}", "but no {n}", "that doesn't have {n}"]}
  quality: {"yes": ["that is {n}", "and it has to be {n}", "preferably {n}"], "no": ["that is not {n}", "but not {n}", "that isn't {n}"]}
  count: ["for {v} {n}", "with {v} {n}", "and {v} {n}"]
  value: ["with {n} {v}", "with the {v} {n}", "with {v} as the {n}", "in the {v} {n}", "whose {n} is {v}", "and the {n} should be {v}"]
# For a value that tells by itself which slot it fills.
bare:
  phrases: ["with {v}", "in {v}", "for {v}", "in the {v}", "on the {v}", "that is {v}", "that has {v}", "of the {v} kind", "preferably {v}", "from the {v} range", "at the {v} end", "and {v}"]
  statements: ["I want {v}.", "I'd like {v}, please.", "I'm looking for {v}.", "How about {v}?", "Do you have {v}?", "Something {v}.", "I need a {v} one.", "Can you find me a {v} option?", "Is there anything in the {v}?", "{v} would be great.", "Let's go with {v}.", "It's about {v}.", "Can I order some {v}?", "Tell me about the {v} one.", "I want {v}, and if there is none, {other}.", "I'd like {v} rather than {other}.", "No {other} for me, I prefer {v}."]
statements:
  feature: {"yes": ["I need {n}.", "Please add {n}.", "It must have {n}.", "I'd love {n} too.", "Can I get {n}?", "Find one where I can get {n}.", "I can't do without {n}.", "Only show those with {n}."], "no": ["No {n}, please.", "I don't want {n}.", "Skip {n}.", "I don't need {n}.", "Leave out {n}.", "I can do without {n}.", "There is no need for {n}."]}
  quality: {"yes": ["It should be {n}.", "Make it {n}.", "I want a {n} one.", "It's {n}."], "no": ["It shouldn't be {n}.", "I don't want it {n}.", "It's not {n}.", "Nothing {n}."]}
  count: ["{v} {n}.", "There are {v} {n}.", "I need {v} {n}.", "We have {v} {n}.", "Make it {v} {n}."]
  value: ["The {n} is {v}.", "My {n} is {v}.", "{n}: {v}", "{n} {v}", "Use {v} as the {n}.", "{v} is the {n}."]
inquiries:  # these set nothing
  feature: ["Does it have {n}?", "Is there {n}?", "How much is {n}?"]
  quality: ["Is it {n}?", "Can you tell me if it is {n}?"]
  count: ["How many {n} can I have?", "Is there a limit on {n}?"]
  value: ["What is the {n}?", "Why do you need the {n}?", "Where do I find the {n}?", "Can you tell me the {n}?"]
waivers: ["Any {n} is fine.", "I don't care about {n}.", "The {n} doesn't matter.", "No preference on {n}.", "Any {n}.", "No particular {n}.", "It can be any {n}.", "I don't mind which {n}.", "I'm not picky about the {n}.", "Whatever {n} you have.", "Regardless of {n}."]
answers: ["{v}", "{v}", "{v}", "{v}.", "{v}, please.", "It's {v}.", "Sure, {v}", "That would be {v}.", "I think {v}", "um {v} thanks", "Let's say {v}."]
agreements: ["yes", "Yes, please.", "Sure.", "yeah", "Yep, that's right.", "Of course.", "ok", "Sounds good."]
refusals: ["no", "No, thanks.", "Nope.", "nah", "Not this time.", "I'd rather not.", "No, I don't think so."]
shrugs: ["any", "I don't care.", "It doesn't matter.", "Whatever you have.", "No preference.", "Either is fine.", "Anything will do.", "I don't mind.", "No, any is fine.", "Not really, you choose.", "Surprise me.", "Whichever you recommend.", "I have no preference.", "don't care", "Any kind.", "Up to you.", "All the same to me.", "I don't really care, anything is good."]
insistences: ["Sorry, I do need to know.", "I can't go on without that.", "You will have to pick.", ""]
afterthoughts: ["How much is it?", "Can you send me the details?", "And when do you close?", "Thanks.", "What's your phone number?", "Can you help with that?", "I'm in a hurry."]
stalls: ["One moment.", "Let me check.", "I don't know yet.", "Sorry, what?", "hello?", "Why do you ask?", "Hold on", "Can you repeat that?"]
offers: ["Would {v} do as the {n}?", "I can offer {v}. Is that all right?", "For the {n}, how about {v}?", "Shall I put {v} as the {n}?"]
corrections: ["Actually, make that {v}.", "Sorry, I meant {v}.", "Change the {n} to {v}.", "What about {v} instead?", "No wait, the {n} is {v}.", "Not {other}, {v}.", "{v} instead of {other}, please."]
echoes: ["Got it, {v}.", "I have {v} as the {n}.", "Sorry, {v} is not available.", "Thanks. The {n} is {v}.", "I found nothing for {v}."]
confirmations:  # of a yes-or-no slot that the user has not spoken of
  feature: {"yes": ["Please confirm: it comes with {n}.", "So that is one including {n}. Correct?"], "no": ["Please confirm: it comes without {n}.", "So that is one with no {n}. Correct?"]}
  quality: {"yes": ["Please confirm: it will be {n}.", "So you want it {n}, right?"], "no": ["Please confirm: it will not be {n}.", "So it is not {n}, right?"]}
openers: ["I need one", "I'd like to book", "Hi, I want to order", "Can you arrange it", "I'm looking for something", "Please set it up", "Hello, I have a request", "Put it down", "I want it", "Help me find one", "Good evening, I'm searching for a place", "Could you recommend something", "I was hoping to get one", "We need something", "Can I have one", "Sign me up", "Show me what you have"]
greetings: ["Hello, how can I help?", "Hi! What can I do for you?", "Welcome. What do you need today?"]
fillers: ["Okay.", "Anything else?", "Got it.", "Thank you. What else?", "Sure, I can help with that.", "Noted. Is there more?"]
chatter: ["Thanks!", "That's all.", "hi", "Good morning", "How long will it take?", "Great, thank you, bye.", "Are you a bot?", "I need some help.", "How much does it cost?"]
