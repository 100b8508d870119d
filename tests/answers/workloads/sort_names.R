set.seed(1)
people <- data.frame(name = I(sprintf("person%06d", sample(4000))), age = 40)
people <- people[order(people$name), ]
