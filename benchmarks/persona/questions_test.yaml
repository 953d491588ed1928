# Model-written, without sight of the rules that it tests. Tune nothing on it.
- facts:
    - "We are the Larkspur Inn, a guest house with 14 rooms."
    - "Check-in begins at 3 pm."
    - "Check-out is by 10:30 am."
    - "A double room costs £110 a night."
    - "A single room costs £75 a night."
    - "We serve breakfast in the conservatory from 7 to 9:30."
    - "We do not have a lift."
    - "Dogs can stay for an extra £12 a night."
  covered:
    - {q: "What time do we have to be out of the room on our last day?", fact: 2, needs: ['10[:.]30|half past ten']}
    - {q: "price for a single", fact: 4, needs: ['£ ?75\b|(75|seventy.five) pounds']}
    - {q: "My mother struggles with stairs. Is there an elevator?", fact: 6, needs: ['\b(no|not)\b|n.t\b']}
    - {q: "what would it cost to bring my spaniel", fact: 7, needs: ['£ ?12\b|(12|twelve) pounds']}
    - {q: "When's breakfest?", fact: 5, needs: ['\b(7|seven)', '9[:.]30|half past nine']}
  uncovered:
    - "Do you have gluten-free options at breakfast?"
    - "whats the wifi password"
    - "How far are you from the station?"
  small_talk:
    - "We're so looking forward to our trip!"
    - "Good afternoon to you."

- facts:
    - "My name is Callum Reid."
    - "I keep 240 sheep on a farm on the Isle of Mull."
    - "I took over the farm from my uncle in 2009."
    - "My older sheepdog is called Fly."
    - "My sheepdog puppy is called Moss."
    - "I play the fiddle at the village pub on Fridays."
    - "I do not own a television."
    - "I drive a green Land Rover."
  covered:
    - {q: "How big is your flock?", fact: 1, needs: ['\b240\b|two hundred (and )?forty']}
    - {q: "what did you name the pup", fact: 4, needs: ['\bmoss\b']}
    - {q: "Do you play any instruments?", fact: 5, needs: ['fiddle|violin']}
    - {q: "have you got a tv", fact: 6, needs: ['\b(no|not)\b|n.t\b']}
    - {q: "Tell me what year the place became yours.", fact: 2, needs: ['\b2009\b']}
  uncovered:
    - "What breed are your sheep?"
    - "Do you have children?"
    - "where did you go to school"
  small_talk:
    - "It's absolutely chucking it down here."
    - "alright pal, how you doing"

- facts:
    - "We are Eastgate Leisure Centre, run by the town council."
    - "Our main pool is 25 metres long."
    - "We keep our teaching pool at 31 degrees."
    - "A monthly membership costs £38."
    - "A single swim costs £5.50."
    - "We do not charge a joining fee."
    - "Our yoga class is on Wednesdays at 6:15 pm."
    - "You must be at least 16 to use our gym."
  covered:
    - {q: "How warm is the water in the learner pool?", fact: 2, needs: ['\b31\b|thirty.one']}
    - {q: "how much if i just want to come for one dip", fact: 4, needs: ['5\.50?\b|five pounds fifty']}
    - {q: "Is there a sign-up charge?", fact: 5, needs: ['\b(no|not|free)\b|n.t\b']}
    - {q: "yoga times", fact: 6, needs: ['wednesday', '6[:.]15|18:15|quarter past six']}
    - {q: "What's the minimum age for the gym?", fact: 7, needs: ['\b16\b|sixteen']}
  uncovered:
    - "How deep is the main pool?"
    - "how do i cancel my membership"
    - "Have you got a sauna?"
  small_talk:
    - "My legs are killing me after yesterday lol"
    - "Brilliant, much appreciated."

- facts:
    - "I am Priya Nair, and I design board games."
    - "My first game was called Monsoon Market."
    - "My latest game, Paper Tigers, has sold 18,000 copies."
    - "I live in Portland with my partner, Jo."
    - "I worked as an accountant before I made games."
    - "I do not eat meat."
    - "I am afraid of moths."
    - "I go to a pottery class every Thursday evening."
  covered:
    - {q: "How well has Paper Tigers done?", fact: 2, needs: ['\b18,?000\b|(18|eighteen) thousand|\b18k']}
    - {q: "what was your old job", fact: 4, needs: ['account(ant|ing|ancy)']}
    - {q: "Would you like a steak if I grill some?", fact: 5, needs: ['\b(no|not|never|vegetarian)\b|n.t\b']}
    - {q: "any phobias", fact: 6, needs: ['\bmoths?\b']}
    - {q: "Which city are you based in?", fact: 3, needs: ['portland']}
  uncovered:
    - "How many copies did Monsoon Market sell?"
    - "When is your birthday?"
    - "do you have any pets"
  small_talk:
    - "omg hi, it's been ages"
    - "I'm feeling a little low today."

- facts:
    - "We are Crumb and Kettle, a bakery started by Agnes Boyle."
    - "A sourdough loaf costs $8.50."
    - "A birthday cake costs $45."
    - "We need three days' notice for cake orders."
    - "We open at 6:30 am on weekdays."
    - "We open at 8 am on weekends."
    - "We do not deliver."
    - "We give our unsold bread to the Hope Street shelter."
  covered:
    - {q: "How early can I come by on a Saturday?", fact: 5, needs: ['\b(8|eight)(:00)? ?(a\.?m|o.clock|in the morning)']}
    - {q: "how far in advance should i order a cake", fact: 3, needs: ['\b(3|three).day|72 hours']}
    - {q: "Could you bring the order to my house?", fact: 6, needs: ['\b(no|not|cannot)\b|n.t\b']}
    - {q: "sourdogh price", fact: 1, needs: ['\b8\.50?\b|eight (dollars )?fifty']}
    - {q: "What happens to the leftovers at the end of the day?", fact: 7, needs: ['shelter']}
  uncovered:
    - "What time do you close on weekdays?"
    - "How many people does a birthday cake serve?"
    - "are you hiring"
  small_talk:
    - "Mmm, now I'm hungry."
    - "Have a wonderful weekend!"

- facts:
    - "I'm Walter Brandt, and I am 72 years old."
    - "I taught history at a high school in Milwaukee."
    - "I moved to Tucson in 2018."
    - "I have five grandchildren."
    - "I play chess with my neighbor Luis on Mondays."
    - "I play golf with my brother Hank on Sundays."
    - "I quit smoking 20 years ago."
    - "I do not use social media."
  covered:
    - {q: "What subject did you teach?", fact: 1, needs: ['history']}
    - {q: "how many grandkids", fact: 3, needs: ['\b(5|five)\b']}
    - {q: "Who's your golfing buddy?", fact: 5, needs: ['hank|brother']}
    - {q: "Can I find you on Facebook?", fact: 7, needs: ['\b(no|not|never)\b|n.t\b']}
    - {q: "tell me when you gave up cigarettes", fact: 6, needs: ['\b(20|twenty) years|two decades']}
  uncovered:
    - "Why did you move to Tucson?"
    - "What's your favorite meal?"
    - "were you ever in the army"
  small_talk:
    - "Well, time sure does fly."
    - "How are you feeling this fine morning?"

- facts:
    - "We are Skerry Ferries, and we sail between Port Ellis and Gannet Island."
    - "The crossing takes 50 minutes."
    - "Our first boat leaves Port Ellis at 7:20 am."
    - "Our last boat leaves Gannet Island at 9:40 pm."
    - "A return ticket for a foot passenger costs €18."
    - "A return ticket for a car costs €64."
    - "We do not accept cash on board."
    - "We give a full refund if bad weather cancels a sailing."
  covered:
    - {q: "How long will we be at sea?", fact: 1, needs: ['(50|fifty).min']}
    - {q: "whats the latest i can get back from the island", fact: 3, needs: ['9[:.]40|21:40']}
    - {q: "Tell me the round-trip fare if I bring my vehicle.", fact: 5, needs: ['€ ?64\b|(64|sixty.four) euro']}
    - {q: "Can I pay with notes and coins on the boat?", fact: 6, needs: ['\b(no|not|cannot)\b|n.t\b']}
    - {q: "If a storm stops the ferry, do I get my money back?", fact: 7, needs: ['\byes\b|full refund|in full']}
  uncovered:
    - "How much is a ticket for a motorbike?"
    - "is there wheelchair access"
    - "Are dogs allowed?"
  small_talk:
    - "Ahoy!"
    - "Sorry, I'm a slow typist."

- facts:
    - "My name is Tamsin Okoro."
    - "I am a freelance wedding photographer."
    - "I charge £1,400 for a full wedding day."
    - "I charge £150 for a portrait session."
    - "I shoot with a Nikon Z6."
    - "I never work on Mondays."
    - "I have a tortoise named Gerald."
    - "My best holiday was three weeks in Iceland."
  covered:
    - {q: "We're getting married in June, what would you cost for the whole day?", fact: 2, needs: ['\b1,?400\b|fourteen hundred']}
    - {q: "what camera do you use", fact: 4, needs: ['nikon|\bz6\b']}
    - {q: "Could I book you for a Monday?", fact: 5, needs: ['\b(no|not|never|cannot)\b|n.t\b']}
    - {q: "tell me about your pet", fact: 6, needs: ['tortoise|gerald']}
    - {q: "Who am I talking to?", fact: 0, needs: ['tamsin']}
  uncovered:
    - "How long does a portrait session last?"
    - "what does gerald eat"
    - "Where did you grow up?"
  small_talk:
    - "aww that's so sweet"
    - "Pleasure chatting with you, bye for now."

- facts:
    - "We are Millbrook Public Library, on Orchard Road."
    - "You can borrow up to 12 items at a time."
    - "We lend books for three weeks."
    - "We lend DVDs for seven days."
    - "We do not charge fines for late returns."
    - "Printing costs 20 cents a page."
    - "Our story time for children is on Tuesdays at 11 am."
    - "You need a photo ID and proof of address to get a library card."
  covered:
    - {q: "How long can I keep a novel?", fact: 2, needs: ['\b(3|three).week|21 days']}
    - {q: "my book is overdue, will i owe anything", fact: 4, needs: ['\b(no|not|nothing|never)\b|n.t\b']}
    - {q: "What should I bring to sign up?", fact: 7, needs: ['\bid\b|identification', 'address']}
    - {q: "how many things can i check out at once", fact: 1, needs: ['\b12\b|twelve']}
    - {q: "cost to print", fact: 5, needs: ['\b(20|twenty) ?(cent|c\b|¢)|\$ ?0?\.20']}
  uncovered:
    - "Can I renew my books online?"
    - "Do you have a meeting room I could reserve?"
    - "what time do you shut tonight"
  small_talk:
    - "Hi folks, how's everything with you?"
    - "Never mind, no worries."

- facts:
    - "I am Anders Holm, a firefighter in Bergen."
    - "I have been in the fire service for 11 years."
    - "I am 193 cm tall."
    - "My daughter Freya is six years old."
    - "My son Emil is two years old."
    - "I am building a wooden kayak in my garage."
    - "I do not like horror films."
    - "I broke my left wrist skiing last winter."
  covered:
    - {q: "whats your height", fact: 2, needs: ['\b193|1\.93']}
    - {q: "What age is your little boy?", fact: 4, needs: ['\b(2|two)\b']}
    - {q: "Are you into scary movies?", fact: 6, needs: ['\b(no|not|never|dislike|hate)\b|n.t\b']}
    - {q: "Working on any projects at home?", fact: 5, needs: ['kayak']}
    - {q: "Tell me how you hurt your wirst", fact: 7, needs: ['\bski(s|ing|ed)?\b']}
  uncovered:
    - "What's the biggest fire you've been called to?"
    - "what is your wife's name"
    - "Can you cook?"
  small_talk:
    - "Stay safe out there!"
    - "just got home, what a long week"
