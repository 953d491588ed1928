# Model-written examples for a parcel service, in Rasa's NLU format.
version: "3.1"
nlu:
- intent: redirect_parcel
  examples: |
    - Please send my parcel to [Leeds](city) instead
    - Can it go to my office in [Bristol](city)?
    - I have moved to [York](city), so change the address
    - Deliver it to [Manchester](city) on [Friday](day)
    - Could you bring the package to [Glasgow](city) [tomorrow](day)?
    - Redirect my order to [Brum](city)
    - I want it sent to [Oxford](city) on [Tuesday](day), not to my home
    - Forward the box to [Norwich](city) please
    - Is it too late to have it go to [Milton Keynes](city)?
    - Send it to my sister in [Belfast](city) on [Saturday](day)
    - Use another delivery address
    - The address on my order is wrong
- intent: track_parcel
  examples: |
    - Where is my parcel?
    - Has my order left [Derby](city) yet?
    - Will it arrive by [Thursday](day)?
    - It was due on [Wednesday](day) and has not come
    - Is my package still in the [Swindon](city) depot?
    - When will my delivery get here?
    - Can you track my order for me?
    - Is it coming [today](day)?
    - How far has the shipment got?
    - I am still waiting for my box
- intent: book_collection
  examples: |
    - Can you collect a parcel on [Sunday](day)?
    - I need a pickup in [Bath](city) [tomorrow](day)
    - Book a courier to fetch two boxes
    - Please pick up my return on [Friday](day)
    - Could a driver collect from [Exeter](city) [today](day)?
    - Arrange a collection for [Thursday](day) morning
    - Come and get a package from my shop in [Dundee](city)
    - I would like to schedule a pickup
    - Is there a collection slot on [Tuesday](day)?
    - Have someone fetch it from my house
- intent: report_damage
  examples: |
    - My parcel arrived broken
    - The box that came on [Saturday](day) was crushed
    - Everything inside is soaking wet
    - The package was torn open when I got it [today](day)
    - Your driver in [Hull](city) dropped my order and it cracked
    - I want to claim for a damaged item
    - The vase is in pieces
    - Something was smashed in transit
- synonym: Birmingham
  examples: |
    - Brum
