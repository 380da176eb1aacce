allocwatch_library(server common storage analysis report PRIVATE deps::reflection)
